package engine_test

import (
	"errors"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

const second = value.Time(value.TicksPerSecond)

// A rig runs the first statement of a query on one partition.
type rig struct {
	*engine.Statement
	t       *testing.T
	decoder *format.Decoder
	lane    *engine.Lane
	merge   *engine.Merge
	rows    engine.Rows
	event   engine.Event
}

func newRig(t *testing.T, query string, o engine.Options) *rig {
	t.Helper()
	return rigOf(t, compile(t, query, o))
}

func rigOf(t *testing.T, program *engine.Program) *rig {
	s := program.Statements[0]
	return &rig{
		Statement: s,
		t:         t,
		decoder:   format.NewDecoder(program.Inputs[0].Shape, format.Options{}),
		lane:      s.NewLane(0, nil),
		merge:     s.NewMerge(nil),
	}
}

// push gives the lane an event.
func (r *rig) push(arrival value.Time, body string) error {
	events, err := r.decoder.Decode([]byte(body))
	if err != nil {
		r.t.Fatal(err)
	}
	r.event.Arrival = arrival
	r.event.Sequence++
	return r.lane.Push(events[0], &r.event, &r.rows)
}

// send takes an event through the lane and into the merge.
func (r *rig) send(arrival value.Time, body string) {
	if err := errors.Join(r.push(arrival, body), r.merge.Add(0, 0, r.lane.Flush(nil))); err != nil {
		r.t.Fatal(err)
	}
}

// advance returns the rows of the merge, with spaces between them.
func (r *rig) advance(watermark value.Time) string {
	out := &collected{t: r.t, from: value.MinTime, to: watermark}
	r.merge.Advance(watermark, out)
	return strings.Join(strings.Fields(string(out.lines)), " ")
}
