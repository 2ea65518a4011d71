package format_test

import (
	"os"
	"path/filepath"
	"testing"

	"sluice/shared/format"
)

func TestAStringInSettingsCanSpanLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "template.json")
	text := "{ // a 5\" disk\n\"query\": \"SELECT \\\"a\\\" // b\r\n\tFROM c\" /* \" */ }"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := format.ReadSettings(path)
	if got := settings.Field("query").Text(); err != nil || got != "SELECT \"a\" // b\r\n\tFROM c" {
		t.Errorf("got %q, %v", got, err)
	}
}
