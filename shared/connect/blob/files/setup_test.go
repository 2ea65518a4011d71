package files_test

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/blob/files"
	"sluice/shared/connect/blob/folder"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
	"sluice/shared/testkit/sinktest"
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

// dataFiles lists the files that a reader of the lake would open.
func (l *lake) dataFiles() (names []string) {
	for _, name := range l.names() {
		if !strings.HasPrefix(path.Base(path.Dir(name)), "_") {
			names = append(names, l.path(name))
		}
	}
	return names
}

func (l *lake) firstFile() string { return l.dataFiles()[0] }

// write writes one file through a new sink.
func (l *lake) write(number int, rows ...string) *sinktest.Batch {
	l.t.Helper()
	return sinktest.NewBatch(number, rows...).WriteTo(l.t, l.open())
}

func (l *lake) rows() []string { return sinktest.ReadAll(l.t, l.open()) }

// declare sets the output's columns, each of which is a name, a space and a type.
func (l *lake) declare(columns ...string) {
	l.config.Columns = nil
	for _, text := range columns {
		name, declaration, _ := strings.Cut(text, " ")
		column, err := sink.ParseColumn(name, declaration)
		check(l.t, err)
		l.config.Columns = append(l.config.Columns, column)
	}
}

// A spy is a container that calls a hook before each call. The hook's error fails the call.
type spy struct {
	store.Store
	before func(call, name string) error
}

func (s spy) Create(ctx context.Context, name string, data []byte) error {
	if err := s.before("create", name); err != nil {
		return err
	}
	return s.Store.Create(ctx, name, data)
}

func (s spy) Get(ctx context.Context, name string) ([]byte, error) {
	if err := s.before("get", name); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, name)
}

func (s spy) List(ctx context.Context, prefix string) ([]string, error) {
	if err := s.before("list", prefix); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, prefix)
}

func (s spy) Delete(ctx context.Context, name string) error {
	if err := s.before("delete", name); err != nil {
		return err
	}
	return s.Store.Delete(ctx, name)
}

// openWith returns a new sink whose container is a spy. The hook is called by one goroutine at a time.
func (l *lake) openWith(before func(call, name string) error) sink.Sink {
	var mu sync.Mutex
	inTurn := func(call, name string) error {
		mu.Lock()
		defer mu.Unlock()
		return before(call, name)
	}
	s, err := files.New(spy{Store: folder.New(l.dir), before: inTurn}, l.config)
	check(l.t, err)
	return s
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
