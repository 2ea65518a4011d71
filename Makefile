GOLANGCI_LINT ?= golangci-lint

.PHONY: start deploy
.PHONY: build test lint

build:
	CGO_ENABLED=0 go build -o bin/sluice ./cmd/sluice

test:
	go test ./...

lint:
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...
	go vet ./...

# make bench BENCH="-duckdb $(which duckdb) query features"
.PHONY: bench
bench: build
	go run ./bench $(BENCH)

# Azurite stops when func does.
start: build
	bin/sluice package --local
	npx --yes azurite@3.37.0 --location .sluice/azurite --skipApiVersionCheck --disableTelemetry --silent & \
	trap "pkill -P $$!; kill $$!" EXIT; func start --script-root dist

# make deploy GROUP=sluice-dev FLAGS="--location westeurope --rate 10"
deploy: build
	bin/sluice deploy --resource-group "$(GROUP)" $(FLAGS)
