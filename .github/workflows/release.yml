name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
      packages: write
    env:
      ENGINE: podman
    steps:
      # All tags, to tell whether this one is the newest. The credentials stay, for pkg/kwoktest's tag.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          # The newest patch release, for its security fixes, and nothing that another job compiled.
          go-version: "1.26"
          check-latest: true
          cache: false
      - run: make release "RELEASE=$GITHUB_REF_NAME"
      - run: release/check "$GITHUB_REF_NAME"
      - name: Build the images from the same programs
        run: |
          images/fetch bin/images/debian amd64 arm64
          images/build dist bin/images/debian "$GITHUB_REF_NAME" amd64 arm64
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # One file of credentials, for podman and for the check of the registry.
          export DOCKER_CONFIG=$RUNNER_TEMP REGISTRY_AUTH_FILE=$RUNNER_TEMP/config.json
          podman login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
          release/publish "$GITHUB_REF_NAME"
