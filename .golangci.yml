version: "2"

run:
  # tools.go is only formatted: its build tag, `tools`, would also switch on
  # files of k8s.io/code-generator that import programs and cannot compile.
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        upstream-servers:
          files:
            - $all
            - "!**/pkg/internal/linked/**"
          deny:
            - pkg: k8s.io/kubernetes
              desc: only pkg/internal/linked links Kubernetes' servers, so that the rest builds in seconds
            - pkg: go.etcd.io/etcd/server
              desc: only pkg/internal/linked links the etcd server, so that the rest builds in seconds
            - pkg: go.etcd.io/etcd/etcdutl
              desc: etcdutl links the etcd server, which only pkg/internal/linked may do
        controlplane:
          files:
            - $all
            - "!**/pkg/kwokctl/*.go"
            - "!**/pkg/internal/linked/**"
          deny:
            - pkg: github.com/kwokctl/kwokctl/pkg/internal/linked
              desc: only pkg/kwokctl imports the control plane; have it pass in what you need
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
