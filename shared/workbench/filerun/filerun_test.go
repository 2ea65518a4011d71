package filerun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// events returns enough lines for many chunks, ten to a second.
func events() (lines []string) {
	for i := range 12_000 {
		pad := strings.Repeat("x", 200)
		lines = append(lines, fmt.Sprintf(`{"id":%d,"t":%d,"k":%d,"pad":%q}`+"\n", i, 100*i+1, i%3, pad))
	}
	return lines
}

const (
	from     = " FROM s TIMESTAMP BY DATEADD(ms, t, '2026-01-01') "
	stateful = "SELECT k, COUNT(*) AS n, MIN(id) AS first INTO totals" + from +
		"GROUP BY k, TumblingWindow(second, 3)" +
		"SELECT id - LAG(id) OVER (LIMIT DURATION(second, 1)) AS step, pad INTO steps" + from
)

func runOn(t *testing.T, query string, inputs map[string][]File, o engine.Options) ([][]byte, *Report) {
	t.Helper()
	q, err := Prepare(Config{File: "q", Query: query, Inputs: inputs, Options: o})
	if err != nil {
		t.Fatal(err)
	}
	outputs, report, err := q.RunToMemory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return outputs, report
}

func counted(lines []string, opens *int) map[string][]File {
	file := Memory("s.json", []byte(strings.Join(lines, "")))
	open := file.Open
	file.Open = func() (io.ReadCloser, error) { *opens++; return open() }
	return map[string][]File{"s": {file}}
}

func TestAnyOrderGivesTheSameRows(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	lines, opens := events(), 0
	want, _ := runOn(t, stateful, counted(lines, &opens), engine.Options{})
	windows := bytes.Count(want[0], []byte(`"n":10,`))
	steps := bytes.Count(want[1], []byte(`{"step":1,`))
	if opens != 1 || windows != 1200 || steps != len(lines)-1 {
		t.Fatalf("ordered input was read %d times, and gave %.200s", opens, want)
	}
	shuffled := slices.Clone(lines)
	swap := func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] }
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), swap)
	straggler := slices.Concat(lines[1:], []string{"not JSON\n"}, lines[:1])
	for name, inputs := range map[string]map[string][]File{
		"shuffled":  counted(shuffled, &opens),
		"straggler": counted(straggler, &opens),
		"piped":     {"s": {Stream("pipe", strings.NewReader(strings.Join(straggler, "")))}},
		"two files": {"s": slices.Concat(counted(lines[6000:], &opens)["s"], counted(lines[:6000], &opens)["s"])},
	} {
		got, report := runOn(t, stateful, inputs, engine.Options{})
		sameRows := slices.EqualFunc(got, want, bytes.Equal)
		if !sameRows || report.Events != int64(len(lines)) || report.SetAside.Count > 1 {
			t.Errorf("%s: the rows differ, or the report is wrong: %+v", name, report)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestStatelessRowsKeepTheOrderOfTheFile(t *testing.T) {
	lines := events()
	got, _ := runOn(t, "SELECT * FROM s", counted(lines, new(int)), engine.Options{})
	if string(got[0]) != strings.Join(lines, "") {
		t.Error("the rows are not the events")
	}
}

func TestTwoInputsKeepPace(t *testing.T) {
	lines, opens := events(), 0
	inputs := map[string][]File{"a": counted(lines, &opens)["s"], "b": counted(lines[3000:], &opens)["s"]}
	stamp := "TIMESTAMP BY DATEADD(ms, t, '2026-01-01')"
	query := "SELECT a.id FROM a " + stamp + " JOIN b " + stamp +
		" ON a.k = b.k AND DATEDIFF(ms, a, b) BETWEEN 1 AND 300"
	_, report := runOn(t, query, inputs, engine.Options{})
	if opens != 2 || report.Outputs[0].Rows != 9000 {
		t.Errorf("got %d rows from %d readings", report.Outputs[0].Rows, opens)
	}
}

func TestThePlanCountsRows(t *testing.T) {
	query := "WITH zeros AS (SELECT *" + from + "WHERE k = 0) " +
		"SELECT COUNT(*) FROM zeros GROUP BY TumblingWindow(minute, 1)"
	_, report := runOn(t, query, counted(events(), new(int)), engine.Options{CountRows: true})
	var got []string
	for _, op := range report.Outputs[0].Plan {
		got = append(got, fmt.Sprint(strings.Fields(op.Text)[0], op.Step, " ", op.In, op.Out))
	}
	want := "[read 12000 12000 filter 12000 4000 stepzeros 4000 4000 window 4000 20 write 20 20]"
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAColumnThatNoEventHas(t *testing.T) {
	lines := append(events(), `{"rare":null,"place":{"city":"x"},"list":[{"price":1}]}`)
	lines[0] = `{"place":{"city":"x"},"list":[{"price":1}]}`
	const query = `SELECT rare, place.citty, e.ArrayValue.prise, e.ArrayValue.price, "text"
		FROM s CROSS APPLY GetArrayElements(list) e WHERE pda > 1`
	_, report := runOn(t, query, counted(lines, new(int)), engine.Options{})
	var got []string
	for _, warning := range report.Warnings {
		got = append(got, warning.Pos.Excerpt()+": "+warning.Advice)
	}
	slices.Sort(got)
	want := []string{
		`"text": double quotes name a column; write text in single quotes`,
		"e.ArrayValue.prise: did you mean list.price?",
		"pda: did you mean pad?",
		"place.citty: did you mean place.city?",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestARunStopsAtAnOutputErrorOrACancel(t *testing.T) {
	q, err := Prepare(Config{Query: "SELECT * FROM s", Inputs: counted(events(), new(int))})
	if err != nil {
		t.Fatal(err)
	}
	full := errors.New("the disk is full")
	if _, err := q.Run(t.Context(), func(int, []byte) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := q.Run(ctx, func(int, []byte) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABareNameInAJoinIsWarnedOfOnlyIfNoSourceHasIt(t *testing.T) {
	inputs := map[string][]File{
		"a": {Memory("a.json", []byte(`{"k":1,"temp":20,"t":"2026-01-01"}`))},
		"b": {Memory("b.json", []byte(`{"k":1,"site":"north","t":"2026-01-01"}`))},
	}
	_, report := runOn(t, `SELECT temp, site, tmep + tmep AS x FROM a TIMESTAMP BY t JOIN b TIMESTAMP BY t
		ON a.k = b.k AND DATEDIFF(second, a, b) BETWEEN 0 AND 1`, inputs, engine.Options{})
	if got := fmt.Sprint(report.Warnings.Err()); len(report.Warnings) != 1 ||
		!strings.Contains(got, "no event of a or b has the column tmep") ||
		!strings.Contains(got, "did you mean temp?") {
		t.Errorf("the warnings are %s", got)
	}
}

func TestMessagesKeepTheirPropertiesAndArrival(t *testing.T) {
	arrival := value.TimeOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	message := func(partition int, properties, body string) Message {
		at := stream.Position{Sequence: 7, Enqueued: arrival}
		return Message{stream.Event{Position: at, Properties: []byte(properties), Body: []byte(body)}, partition}
	}
	messages := []Message{
		message(0, `{"site":"east"}`, `{"v":1}`),
		message(3, `{"site":"west"}`, `{"v":2} {"v":3}`),
		message(4, `{"site":"west"}`, "no JSON"),
	}
	const query = `SELECT SUM(v * 10 + PartitionId) AS n, MAX(EventEnqueuedUtcTime) AS at FROM s
		WHERE GetMetadataPropertyValue(s, '[User].site') = 'west' GROUP BY TumblingWindow(second, 1)`
	inputs := map[string][]File{"s": {Messages("hub", format.Options{}, messages)}}
	got, report := runOn(t, query, inputs, engine.Options{SystemColumns: true, Time: engine.TimePolicy{Enabled: true}})

	if want := `{"n":56.0,"at":"2027-01-01T00:00:00.0000000Z"}` + "\n"; string(got[0]) != want {
		t.Errorf("got %s", got[0])
	}
	if report.Events != 3 || report.SetAside.Count != 1 || !strings.Contains(report.Problems(), "event 7 of hub/4") {
		t.Errorf("got %+v", report)
	}
}
