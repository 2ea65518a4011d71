package format_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/shared/format"
)

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/b.json", "d/a/[1].json", "d/_SUCCESS", "d/.tmp/c"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"d":            "d/a/[1].json d/b.json",
		"**/*.json":    "d/a/[1].json d/b.json",
		"d/a/[1].json": "d/a/[1].json",
		"*.csv":        "", // an error
		"gone":         "",
	} {
		files, err := format.Files(path)
		got := filepath.ToSlash(strings.Join(files, " "))
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
}
