version: "2"

run:
  # tools.go is only formatted: its build tag, `tools`, would also switch on
  # files of k8s.io/code-generator that import programs and cannot compile.
  tests: true
  build-tags: [e2e]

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
            - "!**/pkg/internal/runner/**"
            - "!**/test/fidelity/hollow/**"
          deny:
            - pkg: k8s.io/kubernetes
              desc: only pkg/internal/linked and runner link Kubernetes' own module, so that the rest builds in seconds
            - pkg: go.etcd.io/etcd/server
              desc: only pkg/internal/linked links the etcd server, so that the rest builds in seconds
            - pkg: go.etcd.io/etcd/etcdutl
              desc: etcdutl links the etcd server, which only pkg/internal/linked may do
        linked:
          files:
            - $all
            - "!**/pkg/kwokctl/*.go"
            - "!**/pkg/internal/linked/**"
          deny:
            - pkg: github.com/kwokctl/kwokctl/pkg/internal/linked
              desc: only pkg/kwokctl imports the control plane; have it pass in what you need
        runner:
          files:
            - $all
            - "!**/pkg/kwokctl/*.go"
            - "!**/pkg/internal/runner/**"
          deny:
            - pkg: github.com/kwokctl/kwokctl/pkg/internal/runner
              desc: only pkg/kwokctl imports the container runtime; use the interfaces of simulator/podruntime
        # The groups of pkg/internal are layers. Each rule keeps one group out of those below it.
        below-kube:
          files: ["**/pkg/internal/base/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/kube, desc: &layers "a group imports only the groups below it; see docs/architecture.md"}]
        below-release:
          files: ["**/pkg/internal/{base,kube}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/release, desc: *layers}]
        below-kinds:
          files: ["**/pkg/internal/{base,kube,release}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/kinds, desc: *layers}]
        below-simulator:
          files: ["**/pkg/internal/{base,kube,release,kinds}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/simulator, desc: *layers}]
        below-config:
          files: ["**/pkg/internal/{base,kube,release,kinds,simulator}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/config, desc: *layers}]
        below-ops:
          files: ["**/pkg/internal/{base,kube,release,kinds,simulator,config}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/ops, desc: *layers}]
        below-instance:
          files: ["**/pkg/internal/{base,kube,release,kinds,simulator,config,ops}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/instance, desc: *layers}]
        below-daemon:
          files: ["**/pkg/internal/{base,kube,release,kinds,simulator,config,ops,instance}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/daemon, desc: *layers}]
        below-cluster:
          files: ["**/pkg/internal/{base,kube,release,kinds,simulator,config,ops,instance,daemon}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/cluster, desc: *layers}]
        below-cmd:
          files: ["**/pkg/internal/{base,kube,release,kinds,simulator,config,ops,instance,daemon,cluster}/**"]
          deny: [{pkg: github.com/kwokctl/kwokctl/pkg/internal/cmd, desc: *layers}]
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
