package asa

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/shared/format"
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
)

const projectFile = "asaproj.json"

// A manifest lists a project's files. Visual Studio saves it as XML.
type manifest struct {
	Name    string         `xml:"PropertyGroup>Name"`
	Scripts []manifestItem `xml:"ItemGroup>Script"`
	Items   []manifestItem `xml:"ItemGroup>Configure"`
}

type manifestItem struct {
	Path string `xml:"Include,attr"`
	Kind string `xml:"SubType"`
}

func readManifest(path string) (m manifest, err error) {
	if strings.EqualFold(filepath.Ext(path), ".asaproj") {
		text, err := format.ReadText(path)
		if err == nil {
			err = xml.Unmarshal(text, &m)
		}
		if err != nil {
			return m, fmt.Errorf("%s: %w", path, err)
		}
		return m, nil
	}
	project, err := readSettings(path)
	m = manifest{Name: project.Text("name"), Scripts: []manifestItem{{Path: project.Text("startFile")}}}
	for _, item := range project.List("configurations") {
		m.Items = append(m.Items, manifestItem{item.Text("filePath"), item.Text("subType")})
	}
	return m, err
}

func loadProject(path string) (*Job, error) {
	m, err := readManifest(path)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	scripts := filesEnding(dir, ".asaql") // a renamed script often keeps its old name in the project
	for _, script := range m.Scripts {
		if info, err := os.Stat(resolve(dir, script.Path)); err == nil && !info.IsDir() {
			scripts = []string{resolve(dir, script.Path)}
		}
	}
	if len(scripts) != 1 {
		return nil, fmt.Errorf("%s: the script that it names is not there", path)
	}
	return m.load(scripts[0], dir)
}

// LoadScript reads a query, with the project that is beside it, if any.
func LoadScript(path string) (job *Job, err error) {
	var m manifest
	dir := filepath.Dir(path)
	if found := slices.Concat(filesEnding(dir, projectFile), filesEnding(dir, ".asaproj")); len(found) > 0 {
		m, err = readManifest(found[0])
		if err != nil {
			return nil, err
		}
	}
	return m.load(path, dir)
}

func (m manifest) load(script, dir string) (*Job, error) {
	query, err := os.ReadFile(script)
	if err != nil {
		return nil, err
	}
	scriptName := strings.TrimSuffix(filepath.Base(script), filepath.Ext(script))
	job := &Job{Name: cmp.Or(m.Name, scriptName), Dir: dir, Script: script, Query: query}
	for _, item := range m.Items {
		path := resolve(dir, item.Path)
		if err := job.addItem(path, item.Kind); err != nil {
			job.Notes = append(job.Notes, err.Error())
		}
	}
	return job, nil
}

func (j *Job) addItem(path, kind string) error {
	if strings.EqualFold(filepath.Ext(path), ".js") {
		return nil // it is read with its settings
	}
	s, err := readSettings(path)
	if err != nil {
		return err
	}
	kind = cmp.Or(kind, s.Text("ScriptType"))
	switch strings.ToLower(kind) {
	case "jobconfig":
		j.Config = s
	case "input":
		j.Inputs = append(j.Inputs, projectEndpoint(s))
	case "output":
		j.Outputs = append(j.Outputs, projectEndpoint(s))
	case "inputmock":
		j.Samples = append(j.Samples, dataFile(s, filepath.Dir(path)))
	case "jsfunction", "jsfunctionconfig":
		stem := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".json"), ".js")
		script, err := format.ReadText(resolve(filepath.Dir(path), stem+".js"))
		if err != nil {
			return err
		}
		j.Functions = append(j.Functions, Function{
			Name:       cmp.Or(s.Text("Name"), stem),
			Kind:       kind,
			Script:     string(script),
			OutputType: s.Text("OutputType"),
		})
	default:
		if !strings.Contains(strings.ToLower(kind), "function") {
			return fmt.Errorf("%s is a %s, which has no counterpart", path, kind)
		}
		j.Functions = append(j.Functions, Function{Name: s.Text("Name"), Kind: kind})
	}
	return nil
}

func isReference(kind string) bool { return strings.HasPrefix(strings.ToLower(kind), "reference") }

func projectEndpoint(s Settings) Endpoint {
	e := Endpoint{
		Name:          s.Text("Name"),
		Kind:          s.Text("DataSourceType"),
		Reference:     isReference(s.Text("Type")),
		Compression:   s.Text("CompressionType", "CompresssionType"), // some projects have it misspelt
		Serialization: s.Get("Serialization"),
		All:           s,
	}
	// A file can have a section for every kind of service, and all but its own are null.
	for key, v := range s.Fields() {
		name := strings.ToLower(key.Text())
		isSection := strings.HasSuffix(name, "properties") || strings.HasSuffix(name, "info")
		if isSection && v.Kind() == value.Record {
			e.Service = Settings{v}
		}
	}
	return e
}

func dataFile(s Settings, dir string) DataFile {
	return DataFile{
		Alias:     s.Text("InputAlias", "Name"),
		Path:      resolve(dir, s.Text("FilePath")),
		Reference: isReference(s.Text("Type")),
		Format:    cmp.Or(s.Text("Format"), s.Get("Serialization").Text("Type")),
	}
}

// UDFs returns the source of each JavaScript function, with its result type, by name.
func (j *Job) UDFs() map[string]string {
	udfs := map[string]string{}
	for _, f := range j.Functions {
		if f.Script != "" {
			udfs[f.Name] = udf.WithResultType(f.Script, f.OutputType)
		}
	}
	return udfs
}

// Compatibility returns the job's level, or "" if it has none.
func (j *Job) Compatibility() string {
	level := j.Config.Text("CompatibilityLevel")
	if level == "1" { // saved as a number
		return "1.0"
	}
	return level
}

// Locale returns the job's data locale, or "" if it has none.
func (j *Job) Locale() string { return strings.TrimSpace(j.Config.Text("DataLocale")) }

// SnapshotQuery returns the SQL of reference data, which a project keeps in a
// file beside the input's own, or "".
func (j *Job) SnapshotQuery(e Endpoint) string {
	for _, name := range []string{e.Service.Text("FullSnapshotPath"), e.Name + ".snapshot.sql"} {
		name = filepath.Base(strings.ReplaceAll(name, `\`, "/"))
		if j.Dir != "" && strings.EqualFold(filepath.Ext(name), ".sql") {
			if query, err := format.ReadText(resolve(j.Dir, "Inputs/"+name)); err == nil {
				return string(query)
			}
		}
	}
	return ""
}
