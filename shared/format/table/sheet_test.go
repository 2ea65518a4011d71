package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAColumnWidensUntilItHoldsEveryValue(t *testing.T) {
	for values, want := range map[string]Kind{
		"null":                 Unknown,
		"true null":            Boolean,
		"1 9007199254740993":   Long,
		"1 0.5":                Double,
		"9007199254740993 0.5": String,
		"0.5 9007199254740993": String,
		"1e999":                String,
		"1 true":               String,
	} {
		sheet := NewSheet(nil)
		for v := range strings.FieldsSeq(values) {
			if err := sheet.Fit([]byte(`{"a":` + v + `}`)); err != nil {
				t.Fatal(err)
			}
		}
		if got := sheet.Grid().Columns[0].Kind; got != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

func TestRowsThatDoNotFit(t *testing.T) {
	var fields []string
	for i := range maxColumns + 1 {
		fields = append(fields, fmt.Sprintf(`"c%d":1`, i))
	}
	tooWide := "{" + strings.Join(fields, ",") + "}"
	for row, want := range map[string]string{
		`{"a":1,"A":2}`: "column A is given twice, as 1 and 2",
		tooWide:         `column "c1024" is past the 1024 that a file has room for`,
	} {
		if err := NewSheet(nil).Fit([]byte(row)); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestALegalNameIsNeverTheOneToChange(t *testing.T) {
	columns := []Column{{Name: "a b"}, {Name: "A_B"}, {Name: "c d"}}
	got := LegalNames(columns, func(name string) string { return strings.ReplaceAll(name, " ", "_") })
	if want := []string{"a_b_2", "A_B", "c_d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
