package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// describe writes a schema as a:long b:array<double>.
func describe(c *Column) string {
	var parts []string
	for _, child := range c.Children {
		text := child.TypeName()
		if child.Kind.IsNested() {
			text += "<" + describe(child) + ">"
		}
		parts = append(parts, strings.TrimPrefix(child.Name+":"+text, ":"))
	}
	return strings.Join(parts, " ")
}

func lines(text string) [][]byte { return bytes.Split([]byte(text), []byte("\n")) }

func TestTheFirstRowsChooseAColumnsKind(t *testing.T) {
	for values, want := range map[string]string{
		"null":                             "a: []",
		"null true":                        "a:boolean []",
		"1 0.5":                            "a:double []",
		"1 9007199254740993":               "a:long []",
		"0.5 9007199254740993 2":           "a:long [0]",
		"1 123456789012345678901234567890": "a:string []",
		`1 "x" true 1e999 "2"`:             "a:double [1 2 3]",
		`"x" 1 {}`:                         "a:string []",
		`[] [null]`:                        "a:array<> []",
		`[] [[1]] [1] 1`:                   "a:array<array<double>> [2 3]",
		`{} {"x":1} {"Y":[true]} {"y":[]}`: "a:struct<x:double Y:array<boolean>> []",
	} {
		schema := NewSchema()
		rows := `{"a":` + strings.ReplaceAll(values, " ", "}\n"+`{"a":`) + "}"
		misfits := NewFitter(schema, Rules{}).FitAll(lines(rows))
		if got := fmt.Sprint(describe(schema), " ", slices.Sorted(maps.Keys(misfits))); got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}
}

func TestRowsThatDoNotFitLeaveNoColumns(t *testing.T) {
	var fields []string
	for i := range maxColumns {
		fields = append(fields, fmt.Sprintf(`"c%d":1`, i))
	}
	tooWide := "{" + strings.Join(fields, ",") + "}"
	tooDeep := `{"d":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}"
	tooLong := `{"` + strings.Repeat("n", maxNameBytes+1) + `":1}`
	for row, want := range map[string]string{
		`{"a":1,"A":2}`:                "column A is given twice, as 1 and 2",
		`{"new":1,"n":[{"m":"many"}]}`: `column n[].m (long) cannot hold "many": it is not a number`,
		tooWide:                        `column "c1021" is past the 1024 that a schema has room for`,
		tooLong:                        "has a name of more than 1024 bytes",
		tooDeep:                        "[] is nested more than 32 deep",
	} {
		element := &Column{Kind: Struct, Children: []*Column{{Name: "m", Kind: Long}}}
		schema := &Column{Kind: Struct, Children: []*Column{{Name: "n", Kind: Array, Children: []*Column{element}}}}
		fitter := NewFitter(schema, Rules{})
		if err := fitter.FitAll(lines(row))[0]; !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if got := describe(schema); fitter.Changed() || got != "n:array<struct<m:long>>" {
			t.Errorf("%.40s left the schema %.80s", row, got)
		}
	}
}

func TestLaterColumnsCanMakeASparseRowTooLarge(t *testing.T) {
	var records []string
	for i := range 500 {
		records = append(records, fmt.Sprintf(`{"k%d":1}`, i))
	}
	rows := `{"a":[` + strings.Repeat("{},", 5000) + "{}]}\n" + `{"a":[` + strings.Join(records, ",") + "]}"
	misfits := NewFitter(NewSchema(), Rules{}).FitAll(lines(rows))
	if len(misfits) != 1 || !strings.Contains(fmt.Sprint(misfits[0]), "column a takes the row past 2000000") {
		t.Errorf("got %v", misfits)
	}
}

func TestALegalNameIsNeverTheOneToChange(t *testing.T) {
	schema := NewSchema()
	rules := Rules{LegalName: func(name string) string { return strings.ReplaceAll(name, " ", "_") }}
	NewFitter(schema, rules).FitAll(lines(`{"a b":1,"A_B":"x","c d":true,"":1}`))
	if got, want := describe(schema), "a_b_2:double A_B:string c_d:boolean _:double"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A repeated write starts from the stored schema, and must keep the same rows without changing it.
func FuzzAStoredSchemaGivesTheSameVerdicts(f *testing.F) {
	f.Add(`{"a":0.5,"b":1}` + "\n" + `{"a":9007199254740993}` + "\n" + `{"c":[1,"x"],"d":{}}`)
	f.Add(`{"a b":[],"a_b":{"":1}}` + "\n" + `{"A B":[{"x":null}],"a_b":{"_":"y"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var rows [][]byte
		for _, line := range lines(strings.ToValidUTF8(text, "")) {
			var compact bytes.Buffer
			if json.Compact(&compact, line) == nil && compact.Bytes()[0] == '{' {
				rows = append(rows, compact.Bytes())
			}
		}
		rules := Rules{LegalName: func(name string) string { return strings.ReplaceAll(name, " ", "_") }}
		schema := NewSchema()
		first := NewFitter(schema, rules).FitAll(rows)

		stored, _ := json.Marshal(schema)
		reread := new(Column)
		if err := json.Unmarshal(stored, reread); err != nil || reread.Check() != nil {
			t.Fatalf("cannot read %s back", stored)
		}
		again := NewFitter(reread, rules)
		second := again.FitAll(rows)
		if again.Changed() || !slices.Equal(slices.Sorted(maps.Keys(first)), slices.Sorted(maps.Keys(second))) {
			t.Errorf("first %v and %s, then %v and %s", first, describe(schema), second, describe(reread))
		}
	})
}
