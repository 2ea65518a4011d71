package filerun

import (
	"errors"
	"fmt"
	"slices"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// maxPartitions is the most that an event hub can have.
const maxPartitions = 2000

// A result is what one statement made of one chunk.
type result struct {
	rows     engine.Rows
	data     []byte // the cuts, end to end
	cuts     []cut
	earliest value.Time
	tallies
}

type cut struct{ partition, end int }

// A worker runs chunks through lanes of its own.
type worker struct {
	*pass
	readers []*reader // by input
}

type reader struct {
	*format.ChunkReader
	census     *census
	partitions map[int][]lane
}

type lane struct {
	*engine.Lane
	output int
}

func (p *pass) newWorker() *worker {
	w := &worker{pass: p}
	for _, in := range p.inputs {
		w.readers = append(w.readers, &reader{format.NewChunkReader(in.Shape), newCensus(in.Input), map[int][]lane{}})
	}
	return w
}

func (w *worker) lanes(input, partition int) []lane {
	lanes, known := w.readers[input].partitions[partition]
	if !known {
		for i, o := range w.outputs {
			if slices.Contains(o.Inputs, input) {
				lanes = append(lanes, lane{o.NewLane(input, w.table), i})
			}
		}
		w.readers[input].partitions[partition] = lanes
	}
	return lanes
}

func (w *worker) process(b *batch) {
	if b.last {
		return
	}
	for i := range b.results {
		r := &b.results[i]
		rows := engine.Rows{Lines: r.rows.Lines[:0], Ends: r.rows.Ends[:0], Times: r.rows.Times[:0]}
		*r = result{rows: rows, data: r.data[:0], cuts: r.cuts[:0], earliest: value.MaxTime}
	}
	w.push(b)
	for partition, lanes := range w.readers[b.source.input].partitions {
		for _, lane := range lanes {
			r, counts := &b.results[lane.output], lane.TakeCounts()
			r.adjusted += counts.Late + counts.OutOfOrder + counts.Early - counts.Dropped
			r.earliest = min(r.earliest, lane.Earliest())
			r.data = lane.Flush(r.data)
			r.cuts = append(r.cuts, cut{partition, len(r.data)})
		}
	}
}

func (w *worker) push(b *batch) {
	index := b.source.input
	in, reader, lanes := &w.inputs[index], w.readers[index], w.lanes(index, 0)
	place := func() string { return fmt.Sprintf("%s: line %d", b.file, reader.Line()) }
	event := &engine.Event{Source: in.Name, Sequence: b.number << 32}
	for reader.Start(&b.chunk); ; event.Sequence++ {
		slots, err := reader.Next()
		if err != nil && b.noteBad(err) {
			continue
		} else if err != nil {
			return // the end of the chunk
		}
		b.events++
		if len(reader.census.absent) > 0 {
			reader.census.see(slots)
		}
		if w.options.Time.Enabled {
			if err := in.readArrival(slots, event); err != nil {
				b.bad.note(func() string { return place() + ": " + err.Error() })
				continue
			}
			lanes = w.lanes(index, event.Partition)
		}
		for _, lane := range lanes {
			r := &b.results[lane.output]
			if err := lane.Push(slots, event, &r.rows); err != nil {
				r.note(err, place)
			}
		}
	}
}

func (in *input) readArrival(slots []value.Value, e *engine.Event) error {
	arrival, err := slots[in.arrivalSlot].To(value.Datetime)
	if err == nil && arrival.IsNull() {
		err = errors.New("it is missing")
	}
	if err != nil {
		return fmt.Errorf("a time policy takes the arrival time from %s: %w", plan.EnqueuedTime, err)
	}
	e.Arrival, e.Partition = arrival.Time(), 0
	if id, err := slots[in.partitionSlot].To(value.Bigint); err == nil && !id.IsNull() && id.Int() >= 0 && id.Int() < maxPartitions {
		e.Partition = int(id.Int())
	}
	return nil
}
