# Each set of build flags has a build cache of its own, and filling one takes
# minutes. So all targets but test-race and race share this one, and cover recompiles only our packages.
export CGO_ENABLED := 0
# By default the compiler spends up to a third of its time collecting garbage.
build hollow images release test cover test-race race vet: export GOGC ?= 400

MODULE  := github.com/kwokctl/kwokctl
# pkg/kwoktest has tags of its own, which are not the program's.
RELEASE := $(shell git describe --tags --match 'v*' 2>/dev/null)
LDFLAGS := -s -w$(if $(RELEASE), -X $(MODULE)/pkg/internal/base/version.release=$(RELEASE))

LINUX := $(filter linux,$(shell go env GOOS))

# Modules of their own, which ./... does not reach.
NESTED := pkg/kwoktest test/examples

# The tag e2e is on the tests that need more than Go: the built binary, or other tools.
TAGS          := -tags e2e
TEST_FLAGS    := $(TAGS) -vet=off
UNIT_PACKAGES  = $$(go list $(TAGS) ./... | grep -vE '^$(MODULE)/test/(e2e|fidelity)')

.DEFAULT_GOAL := help
.PHONY: help build generate promise tidy cluster test cover test-podman test-race race soak fuzz lint vet bench hollow fidelity conformance images release clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/kwokctl and bin/kwok (minutes the first time, then seconds)
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/kwokctl ./cmd/kwok

generate: ## Rewrite the command reference, deep copies and CRDs after a change of help or in pkg/apis
	.ci/generate

promise: ## Record new commands, flags, fields and output keys as ones that must stay
	go test -vet=off ./pkg/internal/cmd/kwokctl -run '^TestNothingPromisedDisappears$$' -promise

tidy: ## Tidy each go.mod; with TIDY_FLAGS=-diff, only check them
	set -e; for dir in . $(NESTED); do go -C $$dir mod tidy $(TIDY_FLAGS); done

cluster: build ## Build, then create a cluster with three nodes
	bin/kwokctl create cluster --nodes 3

# Go's test cache cannot tell that the binary changed, hence -count=1.
test: export KWOKCTL_BINARY := $(CURDIR)/bin/kwokctl
test: export KWOK_BINARY := $(CURDIR)/bin/kwok
test: export HOLLOW_BINARY := $(CURDIR)/bin/hollow
test: build hollow ## Build, then run the unit and e2e tests and the examples
	go test $(TEST_FLAGS) $(UNIT_PACKAGES)
	go test $(TEST_FLAGS) -count=1 -timeout 30m -parallel 4 ./test/e2e
	$(if $(LINUX),go test $(TEST_FLAGS) -count=1 ./test/fidelity)
	set -e; for dir in $(NESTED); do go -C $$dir test $(TEST_FLAGS) -count=1 ./...; done

COVER_DIR   := $(CURDIR)/bin/cover
COVER_FLAGS := -cover -coverpkg=$(MODULE)/cmd/...,$(MODULE)/pkg/...

# Each test binary, and each kwokctl or kwok that exits, adds its counters to data/. A failed test still gives a figure.
cover: ## Measure the coverage of unit and e2e tests together; PACKAGES and E2E, a pattern of test names, narrow them
	rm -rf $(COVER_DIR) && mkdir -p $(COVER_DIR)/data
	go build $(COVER_FLAGS) -ldflags '$(LDFLAGS)' -o $(COVER_DIR)/ ./cmd/kwokctl ./cmd/kwok
	go test $(TEST_FLAGS) $(COVER_FLAGS) -count=1 $(or $(PACKAGES),./pkg/...) -args -test.gocoverdir=$(COVER_DIR)/data || touch $(COVER_DIR)/failed
	GOCOVERDIR=$(COVER_DIR)/data KWOKCTL_BINARY=$(COVER_DIR)/kwokctl KWOK_BINARY=$(COVER_DIR)/kwok \
		go test $(TEST_FLAGS) -count=1 -timeout 45m -parallel 4 ./test/e2e -run '$(value E2E)' || touch $(COVER_DIR)/failed
	go tool covdata textfmt -i $(COVER_DIR)/data -o $(COVER_DIR)/all.out
	grep -v /zz_generated $(COVER_DIR)/all.out >$(COVER_DIR)/cover.out
	go tool cover -func $(COVER_DIR)/cover.out -o $(COVER_DIR)/functions.txt
	@awk 'END { print $$NF " of statements are covered; bin/cover/functions.txt has each function" }' $(COVER_DIR)/functions.txt
	@test ! -e $(COVER_DIR)/failed || { echo 'Some tests failed: see above.' >&2; exit 1; }

test-podman: build ## Run every e2e script over podman, or those that SCRIPTS matches (Linux)
	KWOKCTL_BINARY=$(CURDIR)/bin/kwokctl KWOKCTL_TEST_CONTAINERS_CONF=$$(.ci/podman) KWOKCTL_TEST_ALL_OVER_PODMAN=1 \
		go test $(TEST_FLAGS) -count=1 -timeout 90m ./test/e2e -run '^TestScriptsOverPodman$$/$(SCRIPTS)'

soak: build ## Run the crash and race tests in full, which takes an hour; SEED changes when they kill
	KWOKCTL_BINARY=$(CURDIR)/bin/kwokctl KWOKCTL_TEST_SOAK=1 KWOKCTL_TEST_SEED=$(SEED) \
		go test $(TEST_FLAGS) -count=1 -timeout 3h -parallel 3 -v ./test/e2e -run '^TestSoak'

fuzz: ## Run each fuzz test for FUZZ_TIME, by default 1m
	.ci/fuzz $(FUZZ_TIME)

# A race build of these would be a second cold build of Kubernetes.
HEAVY := k8s[.]io/kubernetes/|go[.]etcd[.]io/etcd/server/|k8s[.]io/kubectl/pkg/cmd[ ]

# Without inlining and debug data, the race build is quicker.
RACE_FLAGS := -race -gcflags='all=-l -dwarf=false'

# `go list -test` adds a package P.test that has the dependencies of P's tests.
test-race: export CGO_ENABLED := 1
test-race: ## Race-test the packages that link neither the control plane nor kubectl (needs a C compiler)
	@set -e; \
	deps=$$(go list -test -f '{{if not .ForTest}}{{.ImportPath}} {{join .Deps " "}} {{end}}' ./pkg/... ./cmd/...); \
	light=$$(printf '%s\n' "$$deps" | awk ' \
		NF { name = $$1; sub(/[.]test$$/, "", name); heavy[name] += ($$0 ~ " ($(HEAVY))") } \
		END { for (name in heavy) if (!heavy[name]) print name }' | sort); \
	set -x; go test -vet=off $(RACE_FLAGS) $$light

race: ## Run the embedded control plane under load with the race detector (a cold build of its own; needs a C compiler)
	CGO_ENABLED=1 go build $(RACE_FLAGS) -o bin/race/ ./cmd/kwokctl ./cmd/kwok
	KWOKCTL_BINARY=$(CURDIR)/bin/race/kwokctl go test $(TEST_FLAGS) -count=1 -timeout 30m -parallel 1 ./test/e2e -run '^TestEmbeddedControlPlaneUnderLoad$$'

lint: ## Run the pinned shellcheck, actionlint and golangci-lint, installing them on first use
	.ci/lint-scripts
	.ci/golangci-lint fmt --diff
	set -e; for dir in . $(NESTED); do (cd $$dir && $(CURDIR)/.ci/golangci-lint run --build-tags e2e ./...); done

vet: ## Run go vet
	set -e; export GOMODCACHE=$$(go env GOMODCACHE) GOTOOLDIR=$$(go env GOTOOLDIR); \
	for dir in . $(NESTED); do go -C $$dir vet $(TAGS) -vettool=$(CURDIR)/.ci/vet-tool ./...; done

STAGED = --subject stages=bin/kwokctl --create-flags '$(addprefix --config=,$(abspath $(STAGES)))' $(if $(PEER),--subject,--peer) built-in=bin/kwokctl

bench: build ## Measure bin/kwokctl (Linux); takes BENCH_FLAGS, and PEER, PEER_FLAGS and PEER_ENV, STAGES or ENVTEST to compare
	go build -o bin/bench ./test/bench
	$(if $(ENVTEST),go -C test/examples build -o $(CURDIR)/bin/ ./envtesttime)
	bin/bench $(if $(STAGES),$(STAGED),--subject ours=bin/kwokctl) $(if $(ENVTEST),--envtest bin/envtesttime --env KUBEBUILDER_ASSETS=$(abspath $(ENVTEST))) \
		$(if $(PEER),--peer "peer=$$PEER" --create-flags "$$PEER_FLAGS" --env "$$PEER_ENV") $(BENCH_FLAGS)

# The kubelet reports the version that it is linked with.
hollow:
	$(if $(LINUX),go build -ldflags "-s -w -X k8s.io/component-base/version.gitVersion=$$(go list -m -f '{{.Version}}' k8s.io/kubernetes)" -o bin/ ./test/fidelity/hollow)

fidelity: build hollow ## Compare the simulator with the real kubelet (Linux); takes CASES, SEED, and ONLY, a pattern of scenarios' names
	KWOKCTL_BINARY=$(CURDIR)/bin/kwokctl HOLLOW_BINARY=$(CURDIR)/bin/hollow \
		go test $(TEST_FLAGS) -count=1 -timeout 2h -v ./test/fidelity -all -cases $(or $(CASES),1000) -seed $(or $(SEED),1) -only '$(value ONLY)'

conformance: build ## Run Kubernetes' conformance specs (Linux); FOCUS narrows them, and SIMULATED=1 runs no container
	test/conformance/run bin/kwokctl bin/conformance "$$FOCUS"

IMAGE_ARCHES  ?= amd64 arm64
IMAGE_VERSION ?= $(or $(RELEASE),dev)

images: ## Build the container images with podman or docker; takes IMAGE_ARCHES, IMAGE_VERSION, IMAGE_PREFIX and ENGINE
	set -e; for arch in $(IMAGE_ARCHES); do for program in kwokctl kwok; do \
		GOOS=linux GOARCH=$$arch go build -ldflags '$(LDFLAGS)' -o bin/images/$$program-linux-$$arch ./cmd/$$program; \
	done; done
	images/fetch bin/images/debian $(IMAGE_ARCHES)
	images/build bin/images bin/images/debian $(IMAGE_VERSION) $(IMAGE_ARCHES)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

release: ## Build a release's files into dist/ (minutes for each platform); takes RELEASE and PLATFORMS
	release/build '$(or $(RELEASE),v0.0.0-dev)' $(PLATFORMS)

clean: ## Remove bin/ and dist/
	rm -rf bin dist
