package engine_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// An arrival is an event on its way to a lane.
type arrival struct {
	engine.Event
	slots []value.Value
}

// A partition is some events of one input, in order.
type partition struct {
	input  int
	events []arrival
}

// collected is an Emitter that keeps rows, and checks their times.
type collected struct {
	t        *testing.T
	lines    []byte
	from, to value.Time
}

func (c *collected) Row(t value.Time, json []byte) {
	if t < c.from || t >= c.to {
		c.t.Errorf("the row %s is stamped %d, outside the step from %d to %d", json, t, c.from, c.to)
	}
	c.lines, c.from = append(append(c.lines, json...), '\n'), t
}

func (*collected) SetAside(value.Time, []byte, error) {}

type cut struct {
	data      []byte
	earliest  value.Time
	watermark value.Time
}

// cutUp runs a partition in random batches, each on a new lane or on the last one.
func cutUp(t *testing.T, r *rand.Rand, s *engine.Statement, tables engine.Tables, p partition, rows *engine.Rows) (cuts []cut) {
	t.Helper()
	lane := s.NewLane(p.input, tables)
	for events := p.events; len(events) > 0; {
		n := 1 + r.IntN(min(len(events), 1<<r.IntN(6)))
		for _, e := range events[:n] {
			// The lane may keep nothing that it borrows, so it gets memory that is then spoilt.
			borrowed := value.ArrayOf(e.slots).Encode(nil)
			slots, _, _ := value.Decode(borrowed)
			_ = lane.Push(slots.Items(), &e.Event, rows) // a missing row shows an error
			clear(borrowed)
		}
		cuts, events = append(cuts, cut{earliest: lane.Earliest(), watermark: lane.Watermark(), data: lane.Flush(nil)}), events[n:]
		if clock := lane.Clock(); r.IntN(2) == 0 {
			lane = s.NewLane(p.input, tables)
			if err := lane.SetClock(clock); err != nil {
				t.Fatal(err)
			}
		}
	}
	for i, c := range cuts {
		if earliest(cuts[i+1:]) < c.watermark {
			t.Errorf("an event is stamped below its lane's watermark")
		}
	}
	return cuts
}

func earliest(cuts []cut) value.Time {
	least := value.MaxTime
	for _, c := range cuts {
		least = min(least, c.earliest)
	}
	return least
}

// deliver runs a statement in random batches, interleavings and steps of the
// watermark, and restores its merge from a snapshot at random points.
func deliver(t *testing.T, r *rand.Rand, s *engine.Statement, tables engine.Tables, partitions []partition) []byte {
	t.Helper()
	var rows engine.Rows
	pending := make([][]cut, len(partitions))
	for i, p := range partitions {
		if slices.Contains(s.Inputs, p.input) {
			pending[i] = cutUp(t, r, s, tables, p, &rows)
		}
	}
	if !s.Stateful {
		return rows.Lines
	}
	merge, out := s.NewMerge(tables), &collected{t: t, to: value.MinTime}
	advance := func(watermark value.Time) {
		if watermark > out.to {
			out.from, out.to = max(out.to, merge.Due()), watermark
			merge.Advance(watermark, out)
		}
	}
	for len(slices.Concat(pending...)) > 0 {
		if i := r.IntN(len(pending)); len(pending[i]) > 0 {
			data := pending[i][0].data
			if err := merge.Add(partitions[i].input, partitions[i].events[0].Partition, data); err != nil {
				t.Fatal(err)
			}
			clear(data)
			pending[i] = pending[i][1:]
		}
		if safe := earliest(slices.Concat(pending...)); safe != value.MaxTime && r.IntN(2) == 0 {
			advance(safe - value.Time(r.IntN(2)*r.IntN(5*value.TicksPerSecond)))
		}
		if r.IntN(4) == 0 {
			merge = restored(t, s, tables, merge)
		}
	}
	for range r.IntN(4) {
		advance(min(merge.Due(), value.MaxTime-1) + 1)
		merge = restored(t, s, tables, merge)
	}
	advance(value.MaxTime)
	if merge.Due() != value.MaxTime || len(snapshot(t, merge)) > 32 {
		t.Errorf("after the flush, the merge still holds %d bytes", len(snapshot(t, merge)))
	}
	return out.lines
}

func snapshot(t *testing.T, merge *engine.Merge) []byte {
	t.Helper()
	var saved bytes.Buffer
	if err := merge.Snapshot(&saved); err != nil {
		t.Fatal(err)
	}
	return saved.Bytes()
}

func restored(t *testing.T, s *engine.Statement, tables engine.Tables, merge *engine.Merge) *engine.Merge {
	t.Helper()
	next := s.NewMerge(tables)
	if err := next.Restore(bytes.NewReader(snapshot(t, merge))); err != nil {
		t.Fatal(err)
	}
	return next
}
