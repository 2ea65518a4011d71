GOLANGCI_LINT ?= golangci-lint

.PHONY: build test lint

build:
	CGO_ENABLED=0 go build -o bin/sluice ./cmd/sluice

test:
	go test ./...

lint:
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...
	go vet ./...
