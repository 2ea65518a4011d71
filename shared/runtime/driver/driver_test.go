package driver

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// A diary notes all that the driver tells it.
type diary []string

func (d *diary) note(format string, args ...any) { *d = append(*d, fmt.Sprintf(format, args...)) }

func (d *diary) Rows(first int) error {
	d.note("rows from %d", first)
	return nil
}

func (d *diary) SetAside(error) error {
	d.note("set aside")
	return nil
}

func (d *diary) Dropped(error) { d.note("dropped") }

type rows struct {
	Discard
	got []string
}

func (r *rows) Row(_ value.Time, json []byte) { r.got = append(r.got, string(json)) }

var noon = value.TimeOf(time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC))

func compile(t *testing.T, query string, policy engine.TimePolicy) *engine.Program {
	program, err := engine.Compile("query.asaql", query, engine.Options{Time: policy, SystemColumns: true})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func push(t *testing.T, program *engine.Program, stage *Stage, message stream.Event) {
	parts, err := stage.Open(format.NewDecoder(program.Inputs[0].Shape, format.Options{}), 3, &message)
	for part, slots := range parts {
		err = errors.Join(err, stage.Push(part, slots))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFailureKeepsTheEventFromNoOtherStatement(t *testing.T) {
	program := compile(t, `
		SELECT 10 / v AS q INTO a FROM i
		SELECT v, PartitionId, GetMetadataPropertyValue(i, '[User].who') AS who INTO b FROM i`, engine.TimePolicy{})
	var first, second diary
	stage := NewStage(0, "h", engine.TimePolicy{}, nil)
	stage.Add(program.Statements[0], &first)
	lane := stage.Add(program.Statements[1], &second)
	push(t, program, stage, stream.Event{Body: []byte(`{"v":0} {"v":5}`), Properties: []byte(`{"who":"me"}`)})

	if want := (diary{"set aside", "rows from 0"}); !slices.Equal(first, want) {
		t.Errorf("the first statement was told %q", first)
	}
	if want := (diary{"rows from 0", "rows from 1"}); !slices.Equal(second, want) {
		t.Errorf("the second statement was told %q", second)
	}
	if got := string(lane.Row(1)); got != `{"v":5,"PartitionId":3,"who":"me"}` {
		t.Errorf("got %s", got)
	}
}

func TestAnEarlyEventIsDroppedOnlyIfTheJobDrops(t *testing.T) {
	for drop, want := range map[bool]string{true: "dropped", false: "set aside"} {
		policy := engine.TimePolicy{Enabled: true, Drop: drop}
		program := compile(t, "SELECT t INTO o FROM i TIMESTAMP BY t", policy)
		var told diary
		stage := NewStage(0, "h", policy, nil)
		stage.Add(program.Statements[0], &told)
		early := stream.Event{Position: stream.Position{Enqueued: noon}, Body: []byte(`{"t":"2027-01-01T13:00:00Z"}`)}
		push(t, program, stage, early)
		if !slices.Equal(told, diary{want}) {
			t.Errorf("with drop %v, got %q", drop, told)
		}
	}
}

func TestAMergeReleasesOnlyBelowEverySource(t *testing.T) {
	program := compile(t, "SELECT COUNT(*) AS n INTO o FROM i GROUP BY TumblingWindow(minute, 1)", engine.TimePolicy{})
	stage := NewStage(0, "h", engine.TimePolicy{}, nil)
	lane := stage.Add(program.Statements[0], new(diary))
	push(t, program, stage, stream.Event{Position: stream.Position{Enqueued: noon}, Body: []byte("{} {}")})

	var out rows
	merge := NewMerge(program.Statements[0], nil, &out)
	fast, slow := Source{Partition: 0}, Source{Partition: 1}
	if err := merge.Add(fast, lane.Flush(nil)); err != nil {
		t.Fatal(err)
	}
	merge.Release() // it knows of no source yet
	merge.SetWatermark(fast, value.MaxTime)
	merge.SetWatermark(slow, noon)
	merge.Release()
	if out.got != nil || merge.Due() != noon {
		t.Fatalf("got %q, and the next row is due at %d", out.got, merge.Due())
	}

	merge.SetWatermark(slow, noon+1)
	merge.Release()
	if !slices.Equal(out.got, []string{`{"n":2}`}) {
		t.Errorf("got %q", out.got)
	}
}
