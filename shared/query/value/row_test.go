package value_test

import (
	"math"
	"testing"

	"sluice/shared/query/jsonscan"
	"sluice/shared/query/value"
)

func TestATypedRowKeepsKindsAndHoldsOnlyWhatJSONCan(t *testing.T) {
	at := value.Instant(value.TicksPerSecond)
	deep := value.Int(1)
	for range 3 * value.MaxDepth {
		deep = value.ArrayOf([]value.Value{deep})
	}
	for _, c := range []struct {
		v    value.Value
		kind value.Kind
	}{
		{at, value.Datetime},
		{at.AsText(), value.String},
		{value.Double(2), value.Float},
		{value.Double(math.Inf(1)), value.Null},
		{value.Text("a\xffb"), value.String},
		{value.Text("1,5").In(value.DecimalComma), value.String},
		{value.ArrayOf([]value.Value{at, value.Double(math.NaN())}), value.Array},
		{deep, value.Array},
	} {
		row := value.RecordOf([]value.Value{value.Text("Name"), c.v}).AppendFieldsToRow([]byte{value.TypedRow})
		got := value.RowField(row, "name")
		if got.Kind() != c.kind || got.Notation() != 0 || got.String() != c.v.String() {
			t.Errorf("%s came back as the %s %s", c.v.Brief(), got.Kind(), got.Brief())
		}
	}
	if text := value.RowField(typedRow(value.Text("a\xffb")), "v").Text(); text != "a\uFFFDb" {
		t.Errorf("bytes that are not UTF-8 came back as %q", text)
	}
	if nested := value.RowField(typedRow(value.ArrayOf([]value.Value{at})), "v"); nested.Index(0).Kind() != at.Kind() {
		t.Errorf("a nested datetime came back as a %s", nested.Index(0).Kind())
	}
}

func typedRow(v value.Value) []byte {
	return v.AppendToRow(value.Text("v").AppendToRow([]byte{value.TypedRow}))
}

func FuzzATypedRowHasTheJSONOfItsFields(f *testing.F) {
	f.Add([]byte(`{ "a\u0062": [1, {"c": null}], "n": -1.50, "s": "\n", "v": 123456789012345678901 }`))
	f.Add([]byte(`{}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		record, err := jsonscan.Parse(text)
		if err != nil || record.Kind() != value.Record {
			return
		}
		row := record.AppendFieldsToRow(typedRow(record))
		pairs := []value.Value{value.Text("v"), record}
		for name, field := range record.Fields() {
			pairs = append(pairs, name, field)
		}
		want := value.RecordOf(pairs).String()
		if got := value.RowJSON(row); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if got := new(value.RowReader).Record([]byte(want)); got.String() != want {
			t.Errorf("as JSON, the row is read as %s, want %s", got, want)
		}
	})
}
