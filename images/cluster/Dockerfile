# One whole cluster in a container. `make images` lays out root/ and builds this.
FROM scratch
LABEL org.opencontainers.image.source=https://github.com/kwokctl/kwokctl \
      org.opencontainers.image.description="A Kubernetes cluster with simulated nodes; port 8080 is unauthenticated" \
      org.opencontainers.image.licenses=Apache-2.0
COPY root/ /
ENV PATH=/usr/local/bin:/usr/bin:/bin HOME=/home/kwok
# By number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /home/kwok
EXPOSE 8080 6443
# --all finds the cluster under any --name.
HEALTHCHECK --interval=5s --timeout=15s --start-period=10m \
  CMD ["/usr/local/bin/kwokctl", "check", "health", "--all"]
# The defaults are a file, so that the user's files, variables and flags all win over them.
ENTRYPOINT ["/usr/local/bin/kwokctl", "create", "cluster", "--foreground", "--config", "/etc/kwokctl/defaults.yaml"]
