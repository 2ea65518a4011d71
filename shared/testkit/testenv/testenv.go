// Package testenv finds the servers and checkers that .ci/run starts, for tests that need one.
package testenv

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// Need returns an environment variable that names a server or a checker. It skips the test if that is not set.
func Need(t testing.TB, variable string) string {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		t.Skip(variable + " is not set")
	}
	return text
}

// UniqueName returns a name for something in a server that outlives the test.
func UniqueName() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
