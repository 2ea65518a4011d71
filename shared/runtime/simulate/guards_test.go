package simulate

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestGuards builds the simulator without each guard in turn, and expects it to fail.
func TestGuards(t *testing.T) {
	if os.Getenv("SLUICE_TEST_GUARDS") == "" {
		t.Skip("set SLUICE_TEST_GUARDS=1: it compiles the simulator once for each guard")
	}
	for _, guard := range []struct{ name, file, with, without string }{
		{"the mark check", "pipeline/workspace.go", "if r.progress.Mark.Covers(at) {", "if false {"},
		{"the cut of a recreated hub", "stream/mark.go", "m.Recreated = m.Enqueued", "m.Recreated = 0"},
		{
			"commit before delivery", "state/journal.go", "c.entryName(next.Number), data); err != nil {",
			`c.entryName(next.Number), data); err != nil && (next.Merge.Version < 2 || errors.Is(err, store.ErrExists)) {`,
		},
		{"the deleted-range check", "state/journal.go", `if guard == "" {`, "if true {"},
		{"the quiet-or-behind check", "pipeline/advance.go", "return nil // behind", "continue"},
		{"the conditional replace", "sink/row.go", "|| stored <= incoming", "|| true"},
		{"the check of a commit's version", "pipeline/merge.go", "if next.Merge.Version != o.version {", "if false {"},
		{"the record of a file's rows", "pipeline/files.go", "if queue.File.End > queue.Delivered.Rows {", "if false {"},
		{"the rebuild", "pipeline/rebuild.go", "if behind == nil {", "if true {"},
	} {
		t.Run(guard.name, func(t *testing.T) {
			path, _ := filepath.Abs(filepath.Join("..", guard.file))
			source, err := os.ReadFile(path)
			if err != nil || strings.Count(string(source), guard.with) != 1 {
				t.Fatalf("%s does not hold %q once: %v", guard.file, guard.with, err)
			}
			mutant := strings.Replace(string(source), guard.with, guard.without, 1)
			dir := t.TempDir()
			overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {path: filepath.Join(dir, "mutant.go")}})
			for name, data := range map[string][]byte{"mutant.go": []byte(mutant), "overlay.json": overlay} {
				if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json"),
				"-run", "TestSchedules", ".", "-schedules", "3000").CombinedOutput()
			caught := regexp.MustCompile(`seed \d+ fails`).Find(out)
			if caught == nil {
				t.Fatalf("the simulator did not notice:\n%s", out)
			}
			t.Logf("%s", caught)
		})
	}
}
