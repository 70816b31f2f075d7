ARG BASE=node:24-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc tsconfig.json ./
RUN npm ci --ignore-scripts
COPY src src
RUN npm run bundle && npm prune --omit=dev --ignore-scripts
RUN find node_modules -type f \( -iname 'licen[sc]e*' -o -iname 'notice*' \) -exec tail -v -n +1 {} + > THIRD-PARTY-LICENSES

FROM ${BASE}
WORKDIR /app
COPY --from=build /app/.bundle dist
COPY --from=build /app/THIRD-PARTY-LICENSES ./
# These are read as files: the Lua interpreter to be metered, and the page's libraries to be served.
COPY --from=build /app/node_modules/fengari node_modules/fengari
COPY --from=build /app/node_modules/sprintf-js node_modules/sprintf-js
COPY --from=build /app/node_modules/preact/dist node_modules/preact/dist
COPY --from=build /app/node_modules/preact/package.json node_modules/preact/
COPY --from=build /app/node_modules/htm node_modules/htm
# The lockfile tells a scanner what is in the bundle.
COPY package.json package-lock.json LICENSE ./
COPY lua lua
COPY src/dashboard/page src/dashboard/page
ENV NODE_ENV=production
# Sluice's garbage dies young and small, and one thread does nearly all of its work.
ENV NODE_OPTIONS=--max-semi-space-size=2
ENV MALLOC_ARENA_MAX=1
# Left to itself glibc raises this after the first large list or scrape, and then keeps such blocks.
ENV MALLOC_MMAP_THRESHOLD_=65536
# A number, so that Kubernetes can check runAsNonRoot.
USER 1000:1000
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
