package engine_test

import (
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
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
