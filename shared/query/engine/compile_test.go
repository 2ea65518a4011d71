package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/diag"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

func compile(t testing.TB, query string, o engine.Options) *engine.Program {
	t.Helper()
	program, err := engine.Compile("q", query, o)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestOneRunReportsEveryMistake(t *testing.T) {
	_, err := engine.Compile("q", `WITH broken AS (SELECT a FROM),
		fine AS (SELECT UPER(a) AS a FROM broken)
		SELECT b INTO one FROM fine
		SELECT FROM fine
		SELECT CAST(a AS int) INTO two FROM fine`, engine.Options{})
	var lines []int
	list, _ := errors.AsType[diag.List](err)
	for _, mistake := range list {
		line, _ := mistake.Pos.LineColumn()
		lines = append(lines, line)
	}
	if fmt.Sprint(lines) != "[1 2 3 4 5]" {
		t.Errorf("got mistakes on the lines %v:\n%v", lines, err)
	}
}

func TestALoneFile(t *testing.T) {
	const query = "SELECT udf.f(a.x) FROM a JOIN b ON DATEDIFF(s, a, b) = 0 JOIN r ON r.id = a.id"
	p := compile(t, query, engine.Options{Lone: true})
	if len(p.Inputs) != 2 || len(p.References) != 1 || len(p.Warnings) != 1 {
		t.Errorf("got %d inputs, %d references and the warnings %v", len(p.Inputs), len(p.References), p.Warnings)
	}
}

type discard struct{}

func (discard) Row(value.Time, []byte)             {}
func (discard) SetAside(value.Time, []byte, error) {}

// FuzzCompile also runs whatever compiles, on a few events of many kinds.
func FuzzCompile(f *testing.F) {
	for _, c := range queryCases(f) {
		f.Add(c.Config.Query)
		for statement := range strings.SplitSeq(c.Config.Query, "\nSELECT") {
			f.Add("SELECT" + statement)
		}
	}
	f.Fuzz(func(t *testing.T, query string) {
		program, err := engine.Compile("q", query, engine.Options{
			Lone:          true,
			SystemColumns: len(query)%2 == 0,
			Time:          engine.TimePolicy{Enabled: len(query)%3 == 0},
		})
		if err == nil {
			runOnOddEvents(t, program)
		} else if err.Error() == "" {
			t.Error("an error has no text")
		}
	})
}

func oddEvents(source *engine.Input) [][]value.Value {
	const body = `{"t":"2026-01-01T00:00:01Z","k":1,"v":2.5,"id":"a","list":[1,{"n":null}]}
		{"t":"2026-01-01T00:00:02Z","k":{},"v":"x"}
		{}`
	events, _ := format.NewDecoder(source.Shape, format.Options{}).Decode([]byte(body))
	return events
}

func runOnOddEvents(t *testing.T, program *engine.Program) {
	var tables []*engine.Table
	for _, reference := range program.References {
		table, err := reference.NewTable(oddEvents(&reference.Input))
		if err != nil {
			return
		}
		tables = append(tables, table)
	}
	lookUp := func(i int, _ value.Time) *engine.Table { return tables[i] }
	start, _ := value.ParseTime("2026-01-01T00:00:02Z")
	for _, s := range program.Statements {
		s.Operators()
		merge := s.NewMerge(lookUp)
		for _, input := range s.Inputs {
			lane := s.NewLane(input, lookUp)
			for _, slots := range oddEvents(program.Inputs[input]) {
				_ = lane.Push(slots, &engine.Event{Arrival: start}, new(engine.Rows)) // it may fail, but not panic
			}
			if err := merge.Add(input, 0, lane.Flush(nil)); err != nil {
				t.Fatal(err)
			}
		}
		for range 20 { // a window can have any number of hops
			merge.Advance(merge.Due()+1, discard{})
		}
		restored(t, s, lookUp, merge)
	}
}
