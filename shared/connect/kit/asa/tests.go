package asa

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// A TestCase is one entry of a testConfig.json.
type TestCase struct {
	Name     string
	Inputs   []DataFile
	Expected []Expectation // those that are required
}

// An Expectation is the rows that one output must have.
type Expectation struct {
	Alias, Path string
	Ignore      []string // fields
}

// IsTestConfig reports whether a file has the name of a test configuration.
func IsTestConfig(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return strings.Contains(name, "testconfig") && strings.HasSuffix(name, ".json")
}

// LoadTests reads a test configuration, and the job that it tests.
func LoadTests(path string) (*Job, error) {
	config, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	script := []string{resolve(dir, config.Text("Script"))}
	if config.Text("Script") == "" {
		script = filesEnding(filepath.Join(dir, ".."), ".asaql")
	}
	if len(script) != 1 || config.List("TestCases") == nil {
		return nil, fmt.Errorf("%s: a test configuration needs a Script and TestCases", path)
	}
	job, err := LoadScript(script[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, c := range config.List("TestCases") {
		test := TestCase{Name: cmp.Or(c.Text("Name"), fmt.Sprint("case ", i+1))}
		for _, input := range c.List("Inputs") {
			test.Inputs = append(test.Inputs, dataFile(input, dir))
		}
		for _, output := range c.List("ExpectedOutputs") {
			if strings.EqualFold(output.Text("Required"), "false") {
				continue
			}
			expected := Expectation{Alias: output.Text("OutputAlias"), Path: resolve(dir, output.Text("FilePath"))}
			for _, field := range output.List("IgnoreFields") {
				expected.Ignore = append(expected.Ignore, field.Value.Text())
			}
			test.Expected = append(test.Expected, expected)
		}
		job.Tests = append(job.Tests, test)
	}
	return job, nil
}

// FindTests adds the cases of each test configuration in the job's project.
func (j *Job) FindTests() {
	if j.Dir == "" {
		return
	}
	_ = filepath.WalkDir(j.Dir, func(path string, entry fs.DirEntry, err error) error { // it returns no error
		relative, _ := filepath.Rel(j.Dir, path)
		switch {
		case err != nil:
			j.Notes = append(j.Notes, err.Error())
		case entry.IsDir() && strings.Count(relative, string(filepath.Separator)) >= 2:
			return fs.SkipDir
		case IsTestConfig(path):
			if tested, err := LoadTests(path); err != nil {
				j.Notes = append(j.Notes, err.Error())
			} else if string(tested.Query) == string(j.Query) {
				j.Tests = append(j.Tests, tested.Tests...)
			}
		}
		return nil
	})
}
