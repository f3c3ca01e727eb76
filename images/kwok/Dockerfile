# The simulator alone, for a cluster that exists. `make images` lays out root/ and builds this.
FROM scratch
LABEL org.opencontainers.image.source=https://github.com/kwokctl/kwokctl \
      org.opencontainers.image.description="Simulates nodes and pods in a Kubernetes cluster" \
      org.opencontainers.image.licenses=Apache-2.0
COPY root/ /
ENV PATH=/usr/local/bin HOME=/home/kwok
# By number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /home/kwok
EXPOSE 10247
ENTRYPOINT ["/usr/local/bin/kwok"]
