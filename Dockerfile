FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/*.js scripts/
COPY src src
RUN npm run build

FROM node:24-slim
# A small young generation keeps a list of thousands of Nodes from swelling the heap: see docs/performance.md.
ENV NODE_OPTIONS="--max-semi-space-size=1 --max-old-space-size=128"
# Otherwise each of V8's threads keeps the memory that it has freed.
ENV MALLOC_ARENA_MAX="1"
COPY --from=build /build/dist/main.js /app/main.mjs
COPY --from=build /build/dist/THIRD_PARTY_LICENSES.txt /licenses/
COPY LICENSE /licenses/
USER 65532:65532
# The top optimizing compiler keeps the memory that it takes, and incremental marking keeps the buffers that arrive
# meanwhile. NODE_OPTIONS cannot carry these flags.
ENTRYPOINT ["node", "--no-turbofan", "--no-incremental-marking", "/app/main.mjs"]
