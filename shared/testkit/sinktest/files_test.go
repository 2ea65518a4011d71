package sinktest_test

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/app/job"
	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/sinktest"
)

func newLake(t *testing.T, keys string) *output {
	return newOutput(t, "type: blob, container: lake, "+keys, nil)
}

func (o *output) lake(path string) string { return filepath.Join(o.dataDir, "blob", "lake", path) }

// files lists every file in the data folder, from the container down.
func (o *output) files() (names []string) {
	check(o.t, fs.WalkDir(os.DirFS(o.dataDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(name, "blob/lake/"))
		}
		return err
	}))
	return names
}

// run returns the lines that a checker prints.
func run(t *testing.T, program string, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%s: %s%s", program, out, failed.Stderr)
	}
	check(t, err)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

func duckDB(t *testing.T, query string) []string {
	return run(t, needs(t, "SLUICE_TEST_DUCKDB"), "-jsonlines", "-c", query)
}

func TestAFieldCannotEscapeItsFolder(t *testing.T) {
	o := newLake(t, "path: '/logs/{Who}/{date}/h={datetime:H}/', dateFormat: DD-MM-YYYY")
	b := sinktest.NewBatch(0, `{"who":".."}`, `{"who":"../../x"}`, `{"who":"a\\b:\n"}`, `{"who":"%2F"}`, `{"who":7}`, `{"who":"日本"}`,
		`{"who":""}`, `{"who":["a"]}`, `{"who":"`+strings.Repeat("x", 300)+`"}`).WriteTo(t, o.open())
	expectRejected(t, b, map[int]string{6: "1 to 200", 7: "must be text", 8: "1 to 200"})
	var folders []string
	for _, name := range o.files() {
		folders = append(folders, strings.TrimSuffix(filepath.ToSlash(filepath.Dir(name)), "/02-01-2026/h=0"))
	}
	if diff := cmp.Diff([]string{"logs/%252F", "logs/%2E%2E", "logs/%2E.%2F..%2Fx", "logs/7", "logs/a%5Cb%3A%0A", "logs/日本"}, folders); diff != "" {
		t.Error(diff)
	}
}

func TestCSVCellsAreNoFormulas(t *testing.T) {
	o := newLake(t, "format: csv, delimiter: ';'")
	sinktest.NewBatch(0, `{"=a":"=1+1","n":-5,"s":"-5.5"}`, `{"=a":" @x;y","n":1e3,"s":"+1 555","late":{"a":null}}`).WriteTo(t, o.open())
	file, err := os.ReadFile(o.lake(o.files()[0]))
	check(t, err)
	if diff := cmp.Diff("'=a;n;s;late\n'=1+1;-5;-5.5;\n\"' @x;y\";1e3;'+1 555;\"{\"\"a\"\":null}\"\n", string(file)); diff != "" {
		t.Error(diff)
	}
}

// drifting rows bring new columns, and change the types of old ones.
var drifting = []string{
	`{"id":1,"price":5,"big":9007199254740993,"a b":true,"none":null}`,
	`{"ID":2,"price":5.5,"big":0.5,"a b":"maybe","tags":["x"],"a_b":123456789012345678901234567890}`,
}

func TestDuckDBReadsOurFiles(t *testing.T) {
	needs(t, "SLUICE_TEST_DUCKDB")
	for format, reader := range map[string]string{"parquet": "read_parquet('%s')", "csv": "read_csv('%s', all_varchar = true)"} {
		o := newLake(t, "format: "+format+", path: '{g}'")
		out := o.open()
		sinktest.NewBatch(0, sinktest.Rows(0, 5000)...).WriteTo(t, out)
		sinktest.NewBatch(2500, sinktest.Rows(5000, 5010)...).WriteTo(t, out)
		sinktest.Expect(t, duckDB(t, "FROM "+fmt.Sprintf(reader, o.lake("*/*"))), sinktest.Rows(0, 5010))
	}

	o := newLake(t, "format: parquet")
	sinktest.NewBatch(0, drifting...).WriteTo(t, o.open())
	want := []string{
		`{"id":1,"price":5.0,"big":"9007199254740993","a b":"true","none":null,"tags":null,"a_b":null}`,
		`{"id":2,"price":5.5,"big":"0.5","a b":"maybe","none":null,"tags":"[\"x\"]","a_b":"123456789012345678901234567890"}`,
	}
	if diff := cmp.Diff(want, duckDB(t, "FROM '"+o.lake("*.parquet")+"'")); diff != "" {
		t.Error(diff)
	}

	o = newLake(t, "format: parquet, columns: {at: datetime2}")
	sinktest.NewBatch(0, `{"at":"2026-01-02T10:00:00.123456+01:00"}`).WriteTo(t, o.open())
	expectCells(t, duckDB(t, `SELECT epoch_us("at") AS us FROM '`+o.lake("*.parquet")+"'"), "us", "1767344400123456")
}

func TestPythonReadsOurAvro(t *testing.T) {
	python, o := needs(t, "SLUICE_TEST_AVRO_PYTHON"), newLake(t, "format: avro")
	sinktest.NewBatch(0, sinktest.Rows(0, 250)...).WriteTo(t, o.open())
	sinktest.Expect(t, run(t, python, "testdata/read_avro.py", o.lake(o.files()[0]))[1:], sinktest.Rows(0, 250))

	o = newLake(t, "format: avro")
	sinktest.NewBatch(0, drifting...).WriteTo(t, o.open())
	expectCells(t, run(t, python, "testdata/read_avro.py", o.lake(o.files()[0]))[1:], "id big a_b_2 a_b", "1|9007199254740993|true|", "2|0.5|maybe|123456789012345678901234567890")
}

func TestCapture(t *testing.T) {
	o := newLake(t, "path: unused")
	capture, err := o.services().CaptureSink(job.Input{Capture: &job.Capture{Container: "lake", Path: blobpath.DefaultCapture, Window: time.Minute, SizeMB: 10}})
	check(t, err)
	write := func(sequence int64, event stream.Event) {
		event.Position, event.Offset = stream.Position{Sequence: sequence, Enqueued: sinktest.Epoch + 50_000}, fmt.Sprint(100*sequence)
		rows := []sink.Row{{Data: stream.AppendEvent(nil, &event), At: event.Position}}
		check(t, capture.Write(t.Context(), &sink.Batch{Stream: "tweets/3", Rows: rows, File: sink.File{Number: sequence, Time: sinktest.Epoch}}))
	}
	// Two files that open in one second get two names, and a repeat finds its own.
	for range 2 {
		write(0, stream.Event{Body: []byte("\x1f\x8b"), PartitionKey: "key", Properties: []byte(`{"n":9007199254740993,"f":1.5,"b":true,"none":null}`)})
		write(1, stream.Event{})
	}
	names := []string{"local/tweets/3/2026/01/02/00/00/00.avro", "local/tweets/3/2026/01/02/00/00/01.avro"}
	if diff := cmp.Diff(names, o.files()); diff != "" {
		t.Fatal(diff)
	}
	const schema = "Microsoft.ServiceBus.Messaging EventData SequenceNumber Offset EnqueuedTimeUtc SystemProperties Properties Body"
	want := []string{
		schema, `{"Body": "\u001f\u008b", "EnqueuedTimeUtc": "1/2/2026 12:00:00 AM", "Offset": "0", "Properties": {"b": "true", "f": 1.5, "n": 9007199254740993}, ` +
			`"SequenceNumber": 0, "SystemProperties": {"x-opt-enqueued-time": 1767312000005, "x-opt-partition-key": "key"}}`,
		schema, `{"Body": "", "EnqueuedTimeUtc": "1/2/2026 12:00:00 AM", "Offset": "100", "Properties": {}, "SequenceNumber": 1, "SystemProperties": {"x-opt-enqueued-time": 1767312000005}}`,
	}
	if diff := cmp.Diff(want, run(t, needs(t, "SLUICE_TEST_AVRO_PYTHON"), "testdata/read_avro.py", o.lake(names[0]), o.lake(names[1]))); diff != "" {
		t.Error(diff)
	}
}

func TestDeltaKeepsValuesThatChangeType(t *testing.T) {
	o := newLake(t, "format: delta, path: table")
	sinktest.NewBatch(0, `{"none":null}`).WriteTo(t, o.open())
	for i, row := range drifting {
		sinktest.NewBatch(1+i, row).WriteTo(t, o.open())
	}
	sinktest.NewBatch(3, `{"id":3,"price":"free","price__string":7}`, `{"id":"four","price":4}`).WriteTo(t, o.open())
	const columns = "id id__string price price__double price__string price__string__string big big__double tags"
	want := []string{"1||5||||9007199254740993||", `2|||5.5||||0.5|["x"]`, "3||||7|free|||", "|four|4||||||", "||||||||"}
	expectCells(t, o.rows(), columns, want...)
	expectCells(t, run(t, needs(t, "SLUICE_TEST_DELTA_PYTHON"), "testdata/delta.py", "read", o.lake("table")), columns, want...)
}

// Two processes write one table, each for its own partition. One is killed, and
// its successor starts from the beginning. Then delta-rs compacts the table.
func TestDeltaAfterTwoWritersAndAKill(t *testing.T) {
	const files, size = 20, 10
	o := newLake(t, "format: delta, path: table")
	o.job = "job"
	write := func(partition int, written func()) {
		out := o.open()
		for file := range files {
			first := (partition*files + file) * size
			b := sinktest.NewBatch(first/2, sinktest.Rows(first, first+size)...)
			b.Stream = fmt.Sprint("hub/", partition)
			b.WriteTo(t, out)
			written()
		}
	}
	if dir := os.Getenv("SLUICE_TEST_DELTA_WRITER"); dir != "" {
		o.dataDir = dir
		write(1, func() { fmt.Println() })
		return
	}
	python := needs(t, "SLUICE_TEST_DELTA_PYTHON")
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	other.Env = append(os.Environ(), "SLUICE_TEST_DELTA_WRITER="+o.dataDir)
	progress, _ := other.StdoutPipe()
	check(t, other.Start())
	lines, seen := bufio.NewScanner(progress), 0
	lines.Scan()
	write(0, func() {
		seen++
		if seen == 5 {
			_ = other.Process.Kill()
		}
	})
	_ = other.Wait()
	write(1, func() {})
	sinktest.Expect(t, run(t, python, "testdata/delta.py", "read", o.lake("table")), sinktest.Rows(0, 2*files*size))

	// With the commits cleaned up, only the checkpoint says what has been written.
	run(t, python, "testdata/delta.py", "compact", o.lake("table"))
	commits, _ := filepath.Glob(o.lake("table/_delta_log/*.json"))
	slices.Sort(commits)
	for _, name := range commits[:len(commits)-1] {
		check(t, os.Remove(name))
	}
	write(1, func() {})
	late := strings.Replace(sinktest.Row(400), "{", `{"late":1,`, 1)
	sinktest.NewBatch(1000, late).WriteTo(t, o.open())
	sinktest.Expect(t, run(t, python, "testdata/delta.py", "read", o.lake("table")), sinktest.Rows(0, 401))
}

func TestDeltaRefusesATableWithRulesOfItsOwn(t *testing.T) {
	o := newLake(t, "format: delta, path: table")
	check(t, os.MkdirAll(o.lake("table/_delta_log"), 0o750))
	check(t, os.WriteFile(o.lake("table/_delta_log/00000000000000000000.json"), []byte(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"x","schemaString":"{\"type\":\"struct\",\"fields\":[]}","partitionColumns":["day"]}}`), 0o600))
	expectSetup(t, o.open(), "partition columns")
}
