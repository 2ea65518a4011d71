package files_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/sinktest"
)

const filesPerPartition, rowsPerFile = 20, 10

// writePartition writes all of a partition's files through a new sink, and calls afterFile after each.
func writePartition(l *lake, partition int, afterFile func()) {
	out := l.open()
	for file := range filesPerPartition {
		first := (partition*filesPerPartition + file) * rowsPerFile
		batch := sinktest.NewBatch(first/2, sinktest.Rows(first, first+rowsPerFile)...)
		batch.Stream = fmt.Sprint("hub/", partition)
		batch.WriteTo(l.t, out)
		afterFile()
	}
}

// Two processes write one table, each for its own partition. One is killed, and
// its successor starts from the beginning. Then delta-rs compacts the table.
func TestDeltaAfterTwoWritersAndAKill(t *testing.T) {
	const otherWriter = "SLUICE_TEST_DELTA_WRITER" // gives the second process the container's folder
	const allRows = 2 * filesPerPartition * rowsPerFile
	l := newLake(t, "delta", "table")
	if dir := os.Getenv(otherWriter); dir != "" {
		l.dir = dir
		writePartition(l, 1, func() { fmt.Println() })
		return
	}
	delta := deltaRS(t)

	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	other.Env = append(os.Environ(), otherWriter+"="+l.dir)
	progress, err := other.StdoutPipe()
	check(t, err)
	check(t, other.Start())
	bufio.NewScanner(progress).Scan() // wait for its first file
	written := 0
	writePartition(l, 0, func() {
		written++
		if written == 5 {
			_ = other.Process.Kill()
		}
	})
	_ = other.Wait()
	writePartition(l, 1, func() {})
	sinktest.Expect(t, delta("read", l.path("table")), sinktest.Rows(0, allRows))

	// With the commits cleaned up, only the checkpoint says what has been written.
	delta("compact", l.path("table"))
	commits, err := filepath.Glob(l.path("table/_delta_log/*.json"))
	check(t, err)
	slices.Sort(commits)
	for _, name := range commits[:len(commits)-1] {
		check(t, os.Remove(name))
	}
	writePartition(l, 1, func() {})
	withNewColumn := strings.Replace(sinktest.Row(allRows), "{", `{"late":1,`, 1)
	sinktest.NewBatch(1000, withNewColumn).WriteTo(t, l.open())
	sinktest.Expect(t, delta("read", l.path("table")), sinktest.Rows(0, allRows+1))
}

// field returns a column of a schemaString. A type that is not nested needs no quotes.
func field(name, kind string) string {
	if kind[0] != '{' {
		kind = strconv.Quote(kind)
	}
	return fmt.Sprintf(`{"name":%q,"type":%s,"nullable":true,"metadata":{}}`, name, kind)
}

func structOf(fields ...string) string {
	return `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
}

func TestATableThatExistsKeepsItsTypes(t *testing.T) {
	delta := deltaRS(t)
	const (
		integers = `{"type":"array","elementType":"integer","containsNull":false}`
		prices   = `{"type":"map","keyType":"string","valueType":"decimal(5,2)","valueContainsNull":true}`
		byNumber = `{"type":"map","keyType":"integer","valueType":` + integers + `,"valueContainsNull":true}`
	)
	columns := []struct {
		kind, sent, read string
		refused          []string
	}{
		{"integer", `7.0`, `7`, []string{`2147483648`, `0.5`, `"x"`, `true`}},
		{"short", `"-32768"`, `-32768`, []string{`32768`}},
		{"byte", `-128`, `-128`, []string{`128`}},
		{"long", `9007199254740993`, `9007199254740993`, []string{`9223372036854775808`, `[1]`}},
		{"float", `0.1`, `0.10000000149011612`, []string{`1e39`}},
		{"double", `"20.25"`, `20.25`, []string{`9007199254740993`, `1e999`, `"NaN"`}},
		{"decimal(9,2)", `-2.675`, `-2.68`, []string{`9999999.995`}},
		{"decimal(18,0)", `-0.5`, `-1`, []string{`1e18`}},
		{"decimal(38,3)", `-12345678901234567890123.4565`, `-12345678901234567890123.457`, []string{`{}`}},
		{"date", `"1969-12-31T23:59:59Z"`, `1969-12-31`, []string{`20260102`}},
		{"date", `"2026-01-02 00:30:00+05:30"`, `2026-01-02`, []string{`"2026-01-02 noon"`}},
		{"timestamp", `"2026-01-02T04:04:05.1234565+01:00"`, `2026-01-02 03:04:05.123457+00:00`, []string{`"soon"`}},
		{"timestamp_ntz", `"1969-01-02T03:04:05.0000004"`, `1969-01-02 03:04:05`, []string{`1`}},
		{"boolean", `1`, `true`, []string{`2`}},
		{"binary", `"YWI="`, `b'ab'`, []string{`"a b"`, `1`}},
		{"string", `{"a":[1]}`, `{"a":[1]}`, nil},
		{structOf(field("x", "float"), field("y", integers)), `{"Y":[1,2],"x":1}`, `{"x":1.0,"y":[1,2]}`,
			[]string{`5`, `{"x":"far"}`, `{"y":[null]}`}},
		{integers, `[]`, `[]`, []string{`1`, `[0.5]`}},
		{prices, `{"a":1.005,"A":null}`, `[["a","1.01"],["A",null]]`, []string{`[]`, `{"a":1000}`, `{"a":1,"a":2}`}},
		{byNumber, `{"1":[2,3],"4":[]}`, `[[1,[2,3]],[4,[]]]`, []string{`{"x":[]}`}},
	}
	fields := []string{strings.Replace(field("id", "long"), "true", "false", 1)}
	var names, sent, read []string
	rows := []string{`{"c0":1}`, `{"id":null}`}
	reasons := map[int]string{0: "column id cannot be NULL", 1: "column id cannot be NULL"}
	for i, c := range columns {
		name := fmt.Sprint("c", i)
		fields = append(fields, field(name, c.kind))
		names = append(names, name)
		sent = append(sent, fmt.Sprintf("%q:%s", name, c.sent))
		read = append(read, c.read)
		for _, v := range c.refused {
			reasons[len(rows)] = "column " + name
			rows = append(rows, fmt.Sprintf(`{"id":0,%q:%s}`, name, v))
		}
	}
	rows = append(rows, `{"id":1,"PartitionId":0,`+strings.Join(sent, ",")+"}", `{"id":2}`)

	l := newLake(t, "delta", "table")
	delta("create", l.path("table"), structOf(fields...))
	schema := delta("schema", l.path("table"))
	sinktest.ExpectRejected(t, l.write(0, rows...), reasons)
	expectLines(t, delta("schema", l.path("table")), schema...)
	expectCells(t, delta("read", l.path("table")), "id "+strings.Join(names, " "),
		"1|"+strings.Join(read, "|"), "2"+strings.Repeat("|", len(read)))

	// A new column leaves the others as they are.
	l.write(100, `{"id":3,"late":1}`)
	withLate := strings.TrimSuffix(schema[0], "]}") + "," + field("late", "double") + "]}"
	expectLines(t, delta("schema", l.path("table")), withLate)
}

func TestDeltaRSReadsATableThatGrows(t *testing.T) {
	delta := deltaRS(t)
	l := newLake(t, "delta", "table")
	l.write(0, `{"temp":null}`)
	l.write(1, `{"temp":20,"at home":{"x":1},"tags":[]}`)
	l.write(2, `{"temp":20.5,"at home":{"y":[{"z":true}]},"tags":["a"],"at_home":1}`)
	expectCells(t, delta("read", l.path("table")), "temp at_home tags at_home_2",
		`20.5|{"x":null,"y":[{"z":true}]}|["a"]|1`, `20|{"x":1.0,"y":null}||`, "|||")
}

// putCommit stands for another writer.
func (l *lake) putCommit(version int, actions ...string) {
	check(l.t, os.MkdirAll(l.path("table/_delta_log"), 0o750))
	check(l.t, os.WriteFile(l.commitPath(version), []byte(strings.Join(actions, "\n")), 0o600))
}

func (l *lake) commitPath(version int) string {
	return l.path(fmt.Sprintf("table/_delta_log/%020d.json", version))
}

const plainProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`

// metaData returns the action for a schema. more is further fields, each with a comma before it.
func metaData(schema, more string) string {
	return fmt.Sprintf(`{"metaData":{"id":"x","schemaString":%q%s}}`, schema, more)
}

func TestDeltaRefusesATableWithRulesOfItsOwn(t *testing.T) {
	plain := structOf(field("a", "long"))
	noted := func(key string) string {
		inner := strings.Replace(plain, "{}", `{"`+key+`":"1"}`, 1)
		return metaData(structOf(field("outer", inner)), "")
	}
	const features = `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["rowTracking"]}}`
	for want, action := range map[string]string{
		"partition columns":            metaData(plain, `,"partitionColumns":["a"]`),
		"the constraint low":           metaData(plain, `,"configuration":{"delta.constraints.low":"a < 1"}`),
		"column mapping":               metaData(plain, `,"configuration":{"delta.columnMapping.mode":"name"}`),
		"sluice.version 2":             metaData(plain, `,"configuration":{"sluice.version":"2"}`),
		"an invariant on the column a": noted("delta.invariants"),
		"the generated column a":       noted("delta.generationExpression"),
		"the identity column a":        noted("delta.identity.start"),
		"the column v of type variant": metaData(structOf(field("v", "variant")), ""),
		"a damaged schema":             metaData("{", ""),
		"the feature rowTracking":      features,
		"writer version 8":             `{"protocol":{"minReaderVersion":1,"minWriterVersion":8}}`,
		"is damaged":                   `{"add":`,
	} {
		l := newLake(t, "delta", "table")
		l.putCommit(0, plainProtocol, metaData(plain, ""))
		l.putCommit(1, action)
		sinktest.ExpectSetup(t, l.open(), want)
	}
}

func TestExtraColumnsAreLeftOutOfATableThatSomeoneElseMade(t *testing.T) {
	l := newLake(t, "delta", "table")
	l.config.Selected.IgnoreExtra = true
	l.putCommit(0, plainProtocol, metaData(structOf(field("a_b", structOf(field("x", "long")))), ""))
	l.write(0, `{"a b":{"x":1,"y":2},"extra":3}`)
	expectLines(t, l.rows(), `{"a_b":{"x":1}}`)

	l.config.Selected = sink.Selection{Columns: []value.Column{{Name: "other"}}, IgnoreExtra: true}
	sinktest.ExpectSetup(t, l.open(), "none of the query's columns")

	own := newLake(t, "delta", "table")
	own.config.Selected.IgnoreExtra = true
	own.write(0, `{"a":"x","late":null}`)
	own.write(1, `{"a":"y","late":"z"}`)
	expectCells(t, own.rows(), "a late", "x|", "y|z")
}

func TestATableOfTheFirstReleaseGoesOn(t *testing.T) {
	l := newLake(t, "delta", "table")
	check(t, os.CopyFS(l.path("table"), os.DirFS("testdata/v1/table")))
	l.config.Selected.StarColumns = []value.Column{{Name: "at", Kind: value.Datetime}}
	l.write(1, `{"temp":20.5}`) // a repeat of its last file
	batch := l.write(2, `{"temp":21,"at":"2026-01-02T03:04:06.0000000Z","a b":{"x":2}}`, `{"temp":21.5}`)
	sinktest.ExpectRejected(t, batch, map[int]string{1: "column temp (long) cannot hold 21.5"})
	want := []string{
		`20||2026-01-02T03:04:05.0000000Z|{"x":1}`,
		`21||2026-01-02T03:04:06.0000000Z|{"x":2}`,
		`|20.5||`,
	}
	expectCells(t, l.rows(), "temp temp__double at a_b", want...)
	for number := 3; number < 15; number++ {
		l.write(number, `{}`)
		want = append(want, "|||")
	}
	l.dropCommitsBeforeTheCheckpoint()
	expectCells(t, deltaRS(t)("read", l.path("table")), "temp temp__double at a_b", want...)
}
