// Package asa reads the files that describe an Azure Stream Analytics job: a
// project, its test configuration, an ARM template, or the JSON of the Azure CLI.
//
// It takes them as the tools on Windows save them: with byte order marks,
// backslashes, and names in any letter case. Start at [Load].
package asa

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/shared/format"
	"sluice/shared/query/value"
)

// A Job is what any of those files say.
type Job struct {
	Name      string
	Dir       string // of its project, if it has one
	Script    string // the path of its query, if that is a file
	Query     []byte // as it was saved
	Config    Settings
	Inputs    []Endpoint
	Outputs   []Endpoint
	Functions []Function
	Samples   []DataFile
	Tests     []TestCase
	Notes     []string // what could not be read
}

// A Function is a user function. Its Script is empty unless it is JavaScript.
type Function struct {
	Name, Kind, Script, OutputType string
}

// A DataFile is the events or reference rows of one input.
type DataFile struct {
	Alias, Path string
	Reference   bool
	Format      string
}

// Settings is a JSON object. A resource keeps its settings under "properties",
// and the CLI prints them without, so both places are read.
type Settings struct{ value.Value }

// Get returns the first of some settings that is there.
func (s Settings) Get(names ...string) Settings {
	for _, name := range names {
		inner := s.Field("properties")
		for _, level := range []value.Value{inner.Field("properties"), inner, s.Value} {
			if v := level.Field(name); !v.IsNull() {
				return Settings{v}
			}
		}
	}
	return Settings{}
}

// unknown brackets the part of a text that only a deployment could work out.
const unknown = "\x00"

// Text returns a setting as text. It is empty if the setting is absent, or is
// not known until the template is deployed.
func (s Settings) Text(names ...string) string {
	v := s.Get(names...)
	if text := string(v.AppendText(nil)); v.Kind() < value.Record && !strings.Contains(text, unknown) {
		return text
	}
	return ""
}

// Unknown reports whether a setting is there, but not known until the template is deployed.
func (s Settings) Unknown(names ...string) bool {
	return strings.Contains(s.Get(names...).Value.Text(), unknown)
}

// List returns the elements of a setting.
func (s Settings) List(name string) (list []Settings) {
	for _, element := range s.Get(name).Elements() {
		list = append(list, Settings{element})
	}
	return list
}

// Load reads the jobs at a path: a project's folder or file, a template, or the
// output of az stream-analytics job show.
func Load(path string) ([]*Job, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	ending := strings.ToLower(filepath.Ext(path))
	switch {
	case info.IsDir():
		return loadFolder(path)
	case ending == ".bicep":
		return nil, fmt.Errorf("%s is Bicep: run az bicep build on it, and give the JSON", path)
	case ending == ".asaproj" || strings.EqualFold(info.Name(), projectFile):
		job, err := loadProject(path)
		return []*Job{job}, err
	case ending == ".asaql":
		job, err := LoadScript(path)
		return []*Job{job}, err
	}
	return loadTemplate(path)
}

func loadFolder(dir string) ([]*Job, error) {
	for _, ending := range []string{projectFile, ".asaproj", ".asaql", "template.json", "azuredeploy.json"} {
		if found := filesEnding(dir, ending); len(found) == 1 {
			return Load(found[0])
		} else if len(found) > 1 {
			return nil, fmt.Errorf("%s has several jobs: give one of %s", dir, strings.Join(found, ", "))
		}
	}
	return nil, fmt.Errorf("%s has no %s, .asaql file or template", dir, projectFile)
}

func filesEnding(dir, ending string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has none
	for _, entry := range entries {
		if strings.HasSuffix(strings.ToLower(entry.Name()), ending) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// resolve finds a file as Windows would. One that is not there keeps its spelling.
func resolve(dir, path string) string {
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	for name := range strings.SplitSeq(path, string(filepath.Separator)) {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			entries, _ := os.ReadDir(dir)
			sameName := func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), name) }
			if i := slices.IndexFunc(entries, sameName); i >= 0 {
				name = entries[i].Name()
			}
		}
		dir = filepath.Join(dir, name)
	}
	return dir
}

func readSettings(path string) (Settings, error) {
	v, err := format.ReadSettings(path)
	return Settings{v}, err
}
