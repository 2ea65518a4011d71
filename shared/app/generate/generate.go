// Package generate writes the files that follow from an app's jobs. Start at [Write].
package generate

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sluice/shared/app/host"
	"sluice/shared/app/job"
)

// FunctionFile is the file that the host reads in each function's folder.
const FunctionFile = "function.json"

// Files holds contents by path, relative to the app's folder.
type Files map[string][]byte

// AddJSON adds v as an indented document.
func (f Files) AddJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	f[path] = append(data, '\n')
	return err
}

// FunctionFiles returns the function.json of every function.
func FunctionFiles(jobs []*job.Job) (Files, error) {
	files := Files{}
	for _, f := range Functions(jobs) {
		if err := files.AddJSON(filepath.Join(job.FunctionsDir, f.Name, FunctionFile), f); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Stale lists the files that differ from those in the app's folder.
func (f Files) Stale(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(path string) bool {
		saved, err := os.ReadFile(filepath.Join(dir, path))
		return err == nil && bytes.Equal(bytes.ReplaceAll(saved, []byte("\r\n"), []byte("\n")), f[path])
	})
}

// Write writes the stale files, and returns their paths.
func Write(dir string, files Files) ([]string, error) {
	stale := files.Stale(dir)
	for _, path := range stale {
		target := filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o750), os.WriteFile(target, files[path], 0o644)); err != nil {
			return nil, err
		}
	}
	return stale, nil
}

// Prune removes the function of an input that is gone.
func Prune(dir string, files Files) error {
	existing, err := fs.Glob(os.DirFS(dir), job.FunctionsDir+"/*/"+FunctionFile)
	for _, path := range existing {
		path = filepath.FromSlash(path)
		if files[path] == nil && isLeftOver(filepath.Join(dir, path)) {
			if err := os.RemoveAll(filepath.Dir(filepath.Join(dir, path))); err != nil {
				return err
			}
		}
	}
	return err
}

// isLeftOver reports whether path is one of our triggers, alone in its folder.
func isLeftOver(path string) bool {
	var f host.Function
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	return len(entries) == 1 && json.Unmarshal(data, &f) == nil && len(f.Bindings) == 1 &&
		f.Trigger().Type == host.EventHubTrigger && f.Trigger().Name == EventsBinding
}
