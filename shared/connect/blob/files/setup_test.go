package files_test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/blob/files"
	"sluice/shared/connect/blob/folder"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// A lake is an output whose container is a folder on disk.
type lake struct {
	t      *testing.T
	dir    string
	config files.Config
}

func newLake(t *testing.T, format, path string) *lake {
	pattern, err := blobpath.Parse(cmp.Or(path, "rows"), "DD-MM-YYYY", "")
	check(t, err)
	config := files.Config{
		Output:    "job/out",
		Path:      pattern,
		Format:    format,
		Delimiter: ',',
		Selected:  sink.Selection{Star: true},
	}
	return &lake{t: t, dir: filepath.Join(t.TempDir(), "lake"), config: config}
}

// open returns a new sink, as a process that starts would have.
func (l *lake) open() sink.Sink {
	s, err := files.New(folder.New(l.dir), l.config)
	check(l.t, err)
	return s
}

func (l *lake) path(name string) string { return filepath.Join(l.dir, name) }

// names lists every file in the container.
func (l *lake) names() (names []string) {
	check(l.t, fs.WalkDir(os.DirFS(l.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func (l *lake) firstFile() string { return l.path(l.names()[0]) }

// drifting rows bring new columns, and change the types of old ones.
var drifting = []string{
	`{"id":1,"price":5,"big":9007199254740993,"a b":true,"none":null}`,
	`{"ID":2,"price":5.5,"big":0.5,"a b":"maybe","tags":["x"],"a_b":123456789012345678901234567890}`,
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// expectCells compares the named columns of each row, joined by bars, with the rows in sorted order.
func expectCells(t *testing.T, rows []string, columns string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		record := value.RawComposite(value.Record, []byte(row), true)
		var cells []string
		for name := range strings.FieldsSeq(columns) {
			cells = append(cells, string(record.Field(name).AppendText(nil)))
		}
		got = append(got, strings.Join(cells, "|"))
	}
	slices.Sort(got)
	expectLines(t, got, want...)
}

// A checker runs another project's reader, and returns the lines that it prints.
type checker func(args ...string) []string

// newChecker skips the test unless the environment variable names the program.
func newChecker(t *testing.T, variable string, firstArgs ...string) checker {
	program := os.Getenv(variable)
	if program == "" {
		t.Skip(variable + " is not set")
	}
	return func(args ...string) []string {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), program, slices.Concat(firstArgs, args)...).Output()
		if failed, ok := errors.AsType[*exec.ExitError](err); ok {
			t.Fatalf("%s: %s%s", program, out, failed.Stderr)
		}
		check(t, err)
		return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
	}
}

func duckDB(t *testing.T) checker { return newChecker(t, "SLUICE_TEST_DUCKDB", "-jsonlines", "-c") }

// pythonAvro prints a line for each file's schema, and then its records.
func pythonAvro(t *testing.T) checker {
	return newChecker(t, "SLUICE_TEST_AVRO_PYTHON", "testdata/read_avro.py")
}

func deltaRS(t *testing.T) checker {
	return newChecker(t, "SLUICE_TEST_DELTA_PYTHON", "testdata/delta.py")
}
