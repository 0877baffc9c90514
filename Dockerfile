FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/*.js scripts/
COPY src src
RUN npm run build

FROM node:24-slim
# These variables and the flags below keep the memory low while thousands of Nodes are listed: see docs/performance.md.
ENV NODE_OPTIONS="--max-semi-space-size=1 --max-old-space-size=128"
ENV MALLOC_ARENA_MAX="1"
COPY --from=build /build/dist/main.js /app/main.mjs
COPY --from=build /build/dist/THIRD_PARTY_LICENSES.txt /licenses/
COPY LICENSE /licenses/
USER 65532:65532
# NODE_OPTIONS cannot carry these flags.
ENTRYPOINT ["node", "--no-turbofan", "--no-separate-gc-phases", "/app/main.mjs"]
