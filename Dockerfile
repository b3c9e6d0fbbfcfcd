FROM node:24-trixie-slim AS build
WORKDIR /opt/orchestrate
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src ./src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-trixie-slim
# Repositories' code runs on this image's programs: python3, make and g++ build their native addons.
# Debian drops old versions from its archive, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
  && apt-get install -y --no-install-recommends \
    bash bubblewrap ca-certificates chromium chromium-headless-shell fontconfig fonts-liberation fonts-noto-cjk \
    fonts-noto-color-emoji g++ git make mount openssh-client python3 ripgrep tini util-linux \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data

# Supplies the languages and databases that repositories ask for, into /data/tools.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/micromamba

# Not under /usr, which every sandbox can read.
WORKDIR /opt/orchestrate
COPY --from=build /opt/orchestrate/node_modules ./node_modules
COPY --from=build /opt/orchestrate/dist ./dist
COPY package.json app.yml LICENSE ./
COPY agents ./agents
COPY runner-hooks ./runner-hooks
COPY schemas ./schemas
COPY examples/workflow.yml ./examples/
RUN chmod +x dist/cli/main.js && ln -s /opt/orchestrate/dist/cli/main.js /usr/local/bin/orchestrate

ENV HOST=0.0.0.0 PORT=3000 ORCHESTRATE_DATA_DIR=/data
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.PORT + '/healthz').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "orchestrate"]
CMD ["serve"]
