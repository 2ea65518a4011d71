package pipeline

import (
	"context"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
)

// nextFile writes the queue's next file if it has closed. Its rows and name are
// recorded first, so that whoever writes it, and however often, writes the same.
func (d *delivery) nextFile(ctx context.Context, head *state.Entry, queue state.Queue) (more bool, err error) {
	if queue.File.End > queue.Delivered.Rows {
		rows, after, err := d.reader.Read(ctx, queue, func(row *state.Row) bool { return row.Number < queue.File.End })
		if err != nil {
			return false, err
		}
		return true, d.send(ctx, rows, sink.File{Number: queue.File.Number, Time: queue.File.Time}, after)
	}

	// A lane's time is its events', so that catching up makes the files that a
	// live run would have.
	reached := head.Lane.Arrived
	if d.finished.Load() {
		reached = value.MaxTime
	} else if d.from == d.commits {
		reached = d.now()
	}
	traits := d.flow.traits
	full := queue.PendingBytes() >= min(maxWriteBytes, d.Tuning.BacklogMax) ||
		traits.MaxBytes > 0 && queue.PendingBytes() >= int64(traits.MaxBytes) ||
		traits.MaxRows > 0 && queue.Pending() >= int64(traits.MaxRows)
	if _, end := fileWindow(queue.Delivered.Arrival, traits.Window); !full && reached < end {
		return false, nil
	}

	var first, start, end value.Time
	within := d.limit(maxWriteBytes)
	rows, after, err := d.reader.Read(ctx, queue, func(row *state.Row) bool {
		if row.Number == queue.Delivered.Rows {
			first = row.Arrival
			start, end = fileWindow(first, traits.Window)
		}
		return row.Arrival < end && within(row)
	})
	if err != nil {
		return false, err
	}
	closed := full || reached >= end || after.Rows < queue.Rows
	// A Capture file's name is only as fine as a second.
	file := state.File{Number: queue.File.Number + 1, Time: max(start, queue.File.Time.Add(time.Second)), End: after.Rows}
	err = d.from.chain.Update(ctx, func(next *state.Entry) error {
		current := next.Queues[d.flow.queue]
		if current.File != queue.File || current.Delivered != queue.Delivered {
			return state.ErrUnchanged
		}
		if current.Delivered.Arrival = first; closed {
			current.File = file
		}
		next.Queues[d.flow.queue] = current
		return nil
	})
	if err != nil || d.from.chain.Head().Queues[d.flow.queue].File != file {
		return closed, err
	}
	return true, d.send(ctx, rows, sink.File{Number: file.Number, Time: file.Time}, after)
}

// fileWindow returns the window of arrival times that holds t.
func fileWindow(t value.Time, size time.Duration) (start, end value.Time) {
	size = max(size, time.Second)
	start = value.TimeOf(t.Std().Truncate(size))
	return start, start.Add(size)
}
