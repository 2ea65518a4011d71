// Package e2e tests the built binary, as real processes. It holds only tests.
package e2e
