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
COPY --from=build /build/dist/main.js /app/main.mjs
COPY --from=build /build/dist/THIRD_PARTY_LICENSES.txt /licenses/
COPY LICENSE /licenses/
USER 65532:65532
# The top optimizing compiler keeps the memory that it takes. NODE_OPTIONS cannot carry this flag.
ENTRYPOINT ["node", "--no-turbofan", "/app/main.mjs"]
