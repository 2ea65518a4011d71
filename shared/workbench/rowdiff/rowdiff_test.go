package rowdiff

import (
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/value"
)

func rows(t *testing.T, text string) (all []value.Value) {
	t.Helper()
	for line := range strings.FieldsSeq(text) {
		row, err := format.Parse([]byte(strings.ReplaceAll(line, "'", `"`)))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	return all
}

func TestCompare(t *testing.T) {
	near, keyed := Options{Tolerance: 1e-9}, Options{Key: []string{"K"}, Ignore: []string{"at"}}
	for _, c := range []struct {
		a, b    string
		options Options
		want    string
	}{
		{"{'a':1,'b':[{'x':2}]} {'a':2}", "{'a':2.0,'c':null} {'B':[{'x':2}],'A':1}", near, ""},
		{"{'t':'2026-01-01T00:00:00Z'}", "{'t':'2026-01-01T01:00:00.000+01:00'}", near, ""},
		{"{'a':0.30000000000000004,'b':1} {'a':0.3,'b':2}",
			"{'a':0.3,'b':1} {'a':0.30000000000000004,'b':2}", near, ""},
		{"{'a':0.3}", "{'a':0.3001}", near, "only in A: {'a':0.3}|only in B: {'a':0.3001}"},
		{"{'a':9007199254740993}", "{'a':9007199254740992}", near,
			"only in A: {'a':9007199254740993}|only in B: {'a':9007199254740992}"},
		{"{'a':1} {'a':1}", "{'a':1}", near, "only in A: {'a':1}"},
		{"{'a':'1'}", "{'a':1}", near, "only in A: {'a':'1'}|only in B: {'a':1}"},
		{"{'k':1,'v':1,'at':5} {'k':2}", "{'k':1,'v':2,'at':6} {'k':2,'at':1} {'k':3}", keyed,
			"differs: {'k':1,'v':1,'at':5}\n  v is 1 in A and 2 in B|only in B: {'k':3}"},
	} {
		var got []string
		for _, d := range Compare(rows(t, c.a), rows(t, c.b), c.options) {
			got = append(got, strings.ReplaceAll(d.Describe("A", "B"), `"`, "'"))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s against %s gives %q, want %q", c.a, c.b, got, c.want)
		}
	}
}
