name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Allow user namespaces, in which the tests run pods
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

      # In this job, so that the action's build finds Kubernetes compiled.
      - name: Create a cluster with our action
        uses: ./
        with:
          kwok-version: source
          kube-version: "1.36"
          nodes: 3
      - name: Use the cluster
        run: |
          kubectl version | grep -F 'Server Version: v1.36.'
          kubectl create deployment web --image example.test/web:1 --replicas 30
          kubectl rollout status deployment/web --timeout 1m

      # For this machine only: each other platform is a cold build of Kubernetes.
      - name: Rehearse a release
        run: |
          make release RELEASE=v0.0.0-ci PLATFORMS=linux/amd64
          release/check v0.0.0-ci

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Build and install with our action
        uses: ./
        with:
          command: kwokctl
          kwok-version: source
      - run: release/smoke
      - run: bin/kwok --version
