package sink

import (
	"fmt"
	"slices"
	"testing"

	"sluice/shared/query/value"
)

var selected = Selection{Star: true, Columns: []Selected{
	{Name: "At", Kind: value.Datetime},
	{Name: "text", Kind: value.String},
	{Name: "n", Kind: value.Bigint},
	{Name: "any"},
}}

func TestOnlyTheQuerysDatetimesBecomeDatetimes(t *testing.T) {
	const at = `"2026-01-02T03:04:05.1234567Z"`
	row := &Row{Data: fmt.Appendf(nil, `{"at":%[1]s,"text":%[1]s,"n":null,"any":%[1]s,"more":1.0}`, at)}
	var kinds []value.Kind
	var fields []Field
	for name, v := range selected.Fields(row) {
		kinds = append(kinds, v.Kind())
		fields = append(fields, Field{Name: name, Value: v})
	}
	want := []value.Kind{value.Datetime, value.String, value.Null, value.String, value.Float}
	if !slices.Equal(kinds, want) {
		t.Errorf("got the kinds %v, want %v", kinds, want)
	}
	if written := AppendObject(nil, fields); string(written) != string(row.Data) {
		t.Errorf("the row is written back as %s", written)
	}
	if selected.Value(row, "AT").Kind() != value.Datetime || selected.Kind("N") != value.Bigint {
		t.Error("a column is not found in another letter case")
	}
}

func TestTextFromAnEarlierQueryKeepsItsSpelling(t *testing.T) {
	for _, text := range []string{"2026-01-02T03:04:05+01:00", "2026-13-02T03:04:05.1234567Z", ""} {
		got := selected.Value(&Row{Data: fmt.Appendf(nil, `{"at":%q}`, text)}, "at")
		if got.Kind() != value.String || got.Text() != text {
			t.Errorf("%q became %s", text, got)
		}
	}
}

func TestADatetimeConvertsAsItsTextDoes(t *testing.T) {
	declarations := []string{
		"date", "smalldatetime", "datetime", "datetime2", "datetime2(0)", "datetime2(3)", "datetimeoffset(6)",
		"nvarchar(max)", "varchar(10)", "json", "bigint", "float", "decimal(9,2)", "bit", "guid", "time(3)",
	}
	times := []string{
		"2026-01-02T00:00:00Z", "2026-01-02T03:04:00Z", "2026-01-02T03:04:05.003Z", "2026-01-02T03:04:05.005Z",
		"2026-01-02T03:04:05.1234567Z", "1700-01-02T03:04:05.12Z",
	}
	for _, declaration := range declarations {
		column := Column{Name: "c", Type: MustType(declaration)}
		for _, text := range times {
			instant, err := value.ParseTime(text)
			if err != nil {
				t.Fatal(err)
			}
			got := fmt.Sprint(column.Convert(value.Instant(instant)))
			want := fmt.Sprint(column.Convert(value.Instant(instant).AsText()))
			if got != want {
				t.Errorf("%s into %s gives %s, and its text gives %s", text, declaration, got, want)
			}
		}
	}
}
