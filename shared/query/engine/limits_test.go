package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

func TestTheRowsOfOneBodyAreLimitedInSize(t *testing.T) {
	program := compile(t, "SELECT e.s FROM input e CROSS APPLY GetArrayElements(e.l) x", engine.Options{})
	event := `{"s":"` + strings.Repeat("x", 1<<20) + `","l":[` + strings.Repeat("0,", 39) + `0]}`
	parts, err := format.NewDecoder(program.Inputs[0].Shape, format.Options{}).Decode([]byte(event))
	if err != nil {
		t.Fatal(err)
	}
	lane := program.Statements[0].NewLane(0, nil)
	var rows engine.Rows
	for _, c := range []struct {
		event engine.Event
		rows  int
	}{
		{engine.Event{Sequence: 1}, 40},
		{engine.Event{Sequence: 1, Part: 1}, 0}, // 40 MB more from the same body
		{engine.Event{Sequence: 2, Part: 1}, 40},
	} {
		rows = engine.Rows{Lines: rows.Lines[:0]}
		err := lane.Push(parts[0], &c.event, &rows)
		if len(rows.Ends) != c.rows || (err != nil) != (c.rows == 0) {
			t.Errorf("%+v: %d rows, %v", c.event, len(rows.Ends), err)
		}
	}
}

func TestPartialAggregatesCountAsRowsOfTheBody(t *testing.T) {
	event := `{"s":"` + strings.Repeat("x", 1<<20) + `","l":[` + strings.Repeat("0,", 69) + `0]}`
	const from = " FROM input e CROSS APPLY GetArrayElements(e.l) x GROUP BY TumblingWindow(second, 1)"
	for query, refused := range map[string]bool{
		"SELECT COUNT(*)" + from + ", e.s, x.ArrayIndex":          true,
		"SELECT COUNT(DISTINCT CONCAT(e.s, x.ArrayIndex))" + from: true,
		"SELECT COUNT(DISTINCT e.s)" + from:                       false, // the rows share one text
	} {
		r := newRig(t, query, engine.Options{})
		err := r.push(second, event)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "more than 64 MB") {
			t.Errorf("%s: got %v", query, err)
		}
		if payload := r.lane.Flush(nil); (len(payload) == 0) != refused {
			t.Errorf("%s: the payload has %d bytes", query, len(payload))
		}
	}
}

// If each row read all of the array or the record, this would read 100 GB for each event, and take many minutes.
func TestApplyFindsItemsWithoutReadingThemAllAgain(t *testing.T) {
	const items = 100_000
	r := newRig(t, `SELECT SUM(GetArrayElement(e.b, x.ArrayIndex)) AS b, MAX(GetArrayLength(e.b)) AS n,
		SUM(GetRecordPropertyValue(e.r, CONCAT('in.K', x.ArrayValue))) AS r
		FROM input e CROSS APPLY GetArrayElements(e.a) x GROUP BY TumblingWindow(second, 1)`, engine.Options{})
	// The second event has the first one's place in memory, and other values.
	for i, digit := range []int{1, 2} {
		var indexes, digits, fields []string
		for n := range items {
			indexes = append(indexes, strconv.Itoa(n))
			digits = append(digits, strconv.Itoa(digit))
			fields = append(fields, fmt.Sprintf(`"k%d":%d`, n, digit))
		}
		arrival := value.Time(2*i+1) * second
		r.send(arrival, fmt.Sprintf(`{"a":[%s],"b":[%s],"r":{"in":{%s}}}`,
			strings.Join(indexes, ","), strings.Join(digits, ","), strings.Join(fields, ",")))
		want := fmt.Sprintf(`{"b":%d.0,"n":%d,"r":%[1]d.0}`, digit*items, items)
		if got := r.advance(arrival + second); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
