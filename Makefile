# Each target fetches or builds the programs that it needs. CONTRIBUTING.md says where they come from.

TOOL := go run ./test/sandbox/cmd/tool
SANDBOX_PROGRAMS := etcd kube-apiserver kube-controller-manager kubectl
# Most tests wait for a cluster, so more of them run at once than there are cores.
GO_TEST := go test -count=1 -parallel 8
# The libraries run under the race detector. The other tests mostly drive the built plugin, which it cannot see.
OTHER_PACKAGES := ./cmd/... ./examples/... ./internal/... ./test/... ./tools/...
# What runs the pods of `make sandbox`: stand-in or real.
NODE := stand-in
FUZZ_TIME := 20s
NODE_TEST := KUBECTL_RELEASE_NODE=real go test -count=1 -timeout 60m ./test/node

.PHONY: build install sandbox demo test test-all fuzz test-node recordings node-programs test-programs lint bench dist docs

build:
	go build -o bin/kubectl-release ./cmd/kubectl-release

install:
	go install ./cmd/kubectl-release
	install cmd/kubectl-release/internal/cli/kubectl_complete-release "$$(dirname "$$(go list -f '{{.Target}}' ./cmd/kubectl-release)")"

sandbox: build
	@go build -o bin/sandbox ./test/sandbox/cmd/sandbox
	@exec bin/sandbox -node $(NODE)

demo: build
	@go build -o bin/sandbox ./test/sandbox/cmd/sandbox
	@exec bin/sandbox examples/demo.sh

test: test-programs
	$(GO_TEST) -timeout 60m $(TEST_FLAGS) -race ./pkg/...
	$(GO_TEST) -timeout 60m $(TEST_FLAGS) $(OTHER_PACKAGES)

test-all: test-programs
	KUBECTL_RELEASE_LONG=1 $(GO_TEST) -timeout 180m $(TEST_FLAGS) ./...

# go test runs only one fuzzer at a time.
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		echo "$$name in $$file"; go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) "./$$(dirname "$$file")" || exit 1; \
	done

test-node: node-programs
	$(NODE_TEST) $(TEST_FLAGS)

recordings: node-programs
	$(NODE_TEST) -run 'TestRecord/($(ONLY))' -record $(TEST_FLAGS)

node-programs:
	@$(TOOL) $(SANDBOX_PROGRAMS) kube-scheduler kubelet >/dev/null

# Tests would install these themselves, but silently, and against their time limit.
test-programs:
	@$(TOOL) $(SANDBOX_PROGRAMS) helm helm4.2 helm3 sops age-keygen helmfile kustomize actionlint kubectl-krew validate-krew-manifest >/dev/null

lint:
	lint=$$($(TOOL) golangci-lint) && "$$lint" run ./...
	go vet ./...

bench: build
	@go run ./test/bench $(BENCH_FLAGS)

dist:
	go run ./tools/dist/cmd/dist -version "$(VERSION)" -platforms "$(PLATFORMS)" -url "$(DOWNLOAD_URL)"

docs:
	go test ./cmd/kubectl-release/internal/cli -run TestCommandReference -update
