package app_test

import (
	"os"
	"path/filepath"
	"testing"

	"sluice/shared/app"
)

func TestSettingsCanHaveComments(t *testing.T) {
	dir := t.TempDir()
	text := "// for the laptop\n{\"Values\": {\n  // \"Http\": \"old\",\n  \"Http\": \"https://example.com\"\n}}"
	if err := os.WriteFile(filepath.Join(dir, app.SettingsFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	saved, err := app.SavedSettings(dir)
	if err != nil || saved["Http"] != "https://example.com" {
		t.Errorf("got %v, %v", saved, err)
	}
}
