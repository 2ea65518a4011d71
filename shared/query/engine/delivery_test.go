package engine_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"sluice/shared/query/engine"
	"sluice/shared/query/keygroup"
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

func (c *collected) Row(t value.Time, row []byte) {
	json := value.RowJSON(row)
	if t < c.from || t >= c.to {
		c.t.Errorf("the row %s is stamped %d, outside the step from %d to %d", json, t, c.from, c.to)
	}
	c.lines = append(c.lines, json...)
	c.lines = append(c.lines, '\n')
	c.from = t
}

func (*collected) SetAside(value.Time, []byte, error) {}

// A flushed is the payload of one batch, with what its lane said of it.
type flushed struct {
	payload   []byte
	earliest  value.Time
	watermark value.Time
}

func earliest(batches []flushed) value.Time {
	least := value.MaxTime
	for _, batch := range batches {
		least = min(least, batch.earliest)
	}
	return least
}

// A delivery runs a statement in random batches, interleavings and steps of the
// watermark, and restores its lanes and its merge at random points.
type delivery struct {
	t         *testing.T
	r         *rand.Rand
	statement *engine.Statement
	tables    engine.Tables
	rows      engine.Rows // of a stateless statement
}

// deliver returns the rows of one random delivery, which must be the same in shards.
func deliver(t *testing.T, r *rand.Rand, s *engine.Statement, tables engine.Tables, partitions []partition) []byte {
	t.Helper()
	if len(partitions)%2 == 0 {
		s = s.Typed() // it must give the same rows
	}
	d := &delivery{t: t, r: r, statement: s, tables: tables}
	pending := make([][]flushed, len(partitions))
	for i, p := range partitions {
		if slices.Contains(s.Inputs, p.input) {
			pending[i] = d.runLane(p)
		}
	}
	if !s.Stateful {
		return jsonLines(d.rows)
	}
	sharded := d.runSharded(partitions, slices.Clone(pending))
	whole := d.runMerge(partitions, pending)
	if !bytes.Equal(sharded, whole) {
		t.Errorf("shards give\n%s\nand a whole merge gives\n%s", sharded, whole)
	}
	return whole
}

func jsonLines(rows engine.Rows) (lines []byte) {
	start := 0
	for _, end := range rows.Ends {
		lines = append(lines, value.RowJSON(rows.Lines[start:end-1])...)
		lines = append(lines, '\n')
		start = end
	}
	return lines
}

func (d *delivery) runLane(p partition) (batches []flushed) {
	d.t.Helper()
	lane := d.statement.NewLane(p.input, d.tables)
	events := p.events
	for len(events) > 0 {
		n := 1 + d.r.IntN(min(len(events), 1<<d.r.IntN(6)))
		for _, e := range events[:n] {
			// The lane may keep nothing that it borrows, so it gets memory that is then spoilt.
			borrowed := value.ArrayOf(e.slots).Encode(nil)
			slots, _, _ := value.Decode(borrowed)
			_ = lane.Push(slots.Items(), &e.Event, &d.rows) // an error shows as a missing row
			clear(borrowed)
		}
		events = events[n:]
		batch := flushed{earliest: lane.Earliest(), watermark: lane.Watermark()}
		batch.payload = lane.Flush(nil)
		batches = append(batches, batch)
		if d.oneIn(2) {
			clock := lane.Clock()
			lane = d.statement.NewLane(p.input, d.tables)
			if err := lane.SetClock(clock); err != nil {
				d.t.Fatal(err)
			}
		}
	}
	for i, batch := range batches {
		if earliest(batches[i+1:]) < batch.watermark {
			d.t.Errorf("an event is stamped below its lane's watermark")
		}
	}
	return batches
}

func (d *delivery) oneIn(n int) bool { return d.r.IntN(n) == 0 }

// runMerge takes the batches that are pending for each partition.
func (d *delivery) runMerge(partitions []partition, pending [][]flushed) []byte {
	t := d.t
	t.Helper()
	merge := d.statement.NewMerge(d.tables)
	out := &collected{t: t, to: value.MinTime}
	advance := func(watermark value.Time) {
		if watermark > out.to {
			out.from, out.to = max(out.to, merge.Due()), watermark
			merge.Advance(watermark, out)
		}
	}
	for len(slices.Concat(pending...)) > 0 {
		i := d.r.IntN(len(pending))
		if len(pending[i]) > 0 {
			payload := pending[i][0].payload
			if err := merge.Add(partitions[i].input, partitions[i].events[0].Partition, payload); err != nil {
				t.Fatal(err)
			}
			clear(payload)
			pending[i] = pending[i][1:]
		}
		safe := earliest(slices.Concat(pending...))
		if safe != value.MaxTime && d.oneIn(2) {
			behind := d.r.IntN(2) * d.r.IntN(5*value.TicksPerSecond)
			advance(safe - value.Time(behind))
		}
		if d.oneIn(4) {
			merge = restored(t, d.statement, d.tables, merge)
		}
	}
	for range d.r.IntN(4) {
		advance(min(merge.Due(), value.MaxTime-1) + 1)
		merge = restored(t, d.statement, d.tables, merge)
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
	if err := next.Restore(bytes.NewReader(snapshot(t, merge)), keygroup.All); err != nil {
		t.Fatal(err)
	}
	return next
}
