.DEFAULT_GOAL := help
.PHONY: help build install cross package deploy demo test race kills soak planted lint bench vuln

LINT_VERSION := 2.12
LINT_FOLDER := .tools/golangci-lint-$(LINT_VERSION)
GOLANGCI_LINT ?= $(LINT_FOLDER)/bin/golangci-lint

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-7s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/azroll
	go build -o bin/azroll ./cmd/azroll

install: ## Install azroll into GOBIN
	go install ./cmd/azroll

cross: ## Build azroll for macOS and Windows, in dist
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -trimpath -o dist/darwin-arm64/ ./cmd/azroll
	CGO_ENABLED=0 GOOS=darwin GOARCH=amd64 go build -trimpath -o dist/darwin-amd64/ ./cmd/azroll
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -trimpath -o dist/windows-amd64/ ./cmd/azroll

package: ## Write dist/function-app.zip
	go run ./scripts/package -o dist/function-app.zip

deploy: package ## Deploy the controller to Azure (needs az; see docs/deploying.md)
	scripts/deploy.sh

demo: build ## Roll a scale set and a pool in a simulated Azure (needs only Go)
	bin/azroll demo

# Tests install their peers into .tools. They are never cached, since Go does
# not know the sources of the binaries that they build.
test: ## Run every test (needs Go and Node)
	go test -count=1 -timeout 15m ./...

RACE := go test -race -vet=off -count=1 -timeout 15m

# The detector is slow, so it gets only the tests in which goroutines meet.
race: ## Run the concurrent code under the race detector (needs Node and a C compiler)
	$(RACE) ./handlers ./infra/sandbox ./infra/sandbox/host $(addprefix ./shared/,azure azure/alerts kind/nodepool/kube queue/... service/api service/web state/store/memory)
	$(RACE) ./shared/state/store/sqlite ./shared/state/store/table -run 'TestConformance/(creators|writers|reader)'
	$(RACE) ./test/soak -run TestSeeds -seeds 20
	$(RACE) ./test/scenario -run 'TestScenarios/drift|TestScenarios/waves/(latest|mixed-kinds|order|select)'
	$(RACE) ./cmd/azroll -run 'TestUI|TestScripts//^(interrupt|steer|waves)$$'

KILL_SEED ?= 1

kills: ## Kill the function app 100 times during 20 rollouts, as KILL_SEED decides (needs Node)
	go test -count=1 -timeout 30m -v -run TestRolloutsSurviveKills ./test/e2e -kills 100 -rollouts 20 -seed $(KILL_SEED)

SEEDS ?= 300
FIRST ?= 1

soak: ## Run the fault simulation on SEEDS seeds, from FIRST
	go test -count=1 -timeout 0 -v -run TestSeeds ./test/soak -seeds $(SEEDS) -first $(FIRST)

vuln: ## Check the modules against the Go vulnerability database (needs the network)
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

planted: ## Check that the fault simulation catches planted bugs
	go test -count=1 -timeout 0 -v -run TestPlantedBugs ./test/soak -planted

lint: $(filter $(LINT_FOLDER)/%,$(GOLANGCI_LINT)) ## Check format, modules and code (needs micromamba, or GOLANGCI_LINT=path)
	@files=$$(gofmt -l */) && test -z "$$files" || { echo "gofmt would change: $$files"; exit 1; }
	go mod tidy -diff
	go vet ./...
	$(GOLANGCI_LINT) run ./...

BENCH_SEEDS ?= 3
PART ?= .
UPDATE ?= false

bench: ## Race azroll against the alternatives; PART picks some, UPDATE=true rewrites the docs (needs micromamba)
	@go test -C test/bench -timeout 0 -run 'TestBench/$(PART)' -seeds $(BENCH_SEEDS) -update=$(UPDATE)

$(LINT_FOLDER)/bin/golangci-lint:
	rm -rf $(LINT_FOLDER)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(LINT_FOLDER)" --override-channels --channel conda-forge golangci-lint=$(LINT_VERSION)
