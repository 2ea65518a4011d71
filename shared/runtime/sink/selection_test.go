package sink

import (
	"fmt"
	"testing"

	"sluice/shared/query/value"
)

func TestASelectionFindsKindsInAnyLetterCase(t *testing.T) {
	selected := Selection{
		Columns:     []value.Column{{Name: "n", Kind: value.Bigint}},
		StarColumns: []value.Column{{Name: "At", Kind: value.Datetime}},
	}
	for name, want := range map[string]value.Kind{"N": value.Bigint, "AT": value.Datetime, "other": value.Null} {
		if got := selected.Kind(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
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
