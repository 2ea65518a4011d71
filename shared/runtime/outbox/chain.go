package outbox

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"sluice/shared/query/value"
	"sluice/shared/runtime/chain"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
)

// Earliest returns a time below which no row waits in a flow's queue, or
// value.MaxTime if none waits. flowID names the flow in the journal's entries.
func (o *Outbox) Earliest(ctx context.Context, f *flow.Flow, flowID string) (value.Time, error) {
	for head := o.journal.Head(); ; {
		earliest, err := o.earliestAt(ctx, head, f, flowID)
		if !errors.Is(err, state.ErrTrimmed) {
			return earliest, err
		}
		// If the journal has moved on, another instance has delivered these rows.
		fresh, failed := o.journal.Refresh(ctx)
		if failed != nil || fresh.Number == head.Number {
			return 0, cmp.Or(failed, err)
		}
		head = fresh
	}
}

func (o *Outbox) earliestAt(ctx context.Context, head *state.Entry, f *flow.Flow, flowID string) (value.Time, error) {
	stored := head.Queues[f.Queue]
	earliest := value.MaxTime
	if stored.Pending() == 0 {
		return earliest, nil
	}

	// Only the first entry is read. The rows of later ones are not below its watermark.
	reader := state.QueueReader{Journal: o.journal, Name: f.Queue}
	hasLaterEntries := stored.LastEntry > stored.Delivered.Entry
	stored.LastEntry = stored.Delivered.Entry
	_, _, err := reader.Read(ctx, stored, func(row *state.Row) bool {
		earliest = min(earliest, row.Time)
		return !f.IsStateful() // a merge gives its rows in time order
	})
	if err != nil || !hasLaterEntries {
		return earliest, err
	}
	return min(earliest, o.origin.watermark(reader.Entry(), flowID)), nil
}

// label returns what a batch's messages say of their origin, or nil if no job reads them.
func (q *queue) label(ctx context.Context) (*chain.Label, error) {
	if !q.flow.Chained {
		return nil, nil
	}
	generation, err := q.set.Generations.AsOf(ctx, q.journal.Head())
	if err != nil {
		return nil, err
	}
	return &chain.Label{
		Writer: q.instance.Job + "/" + q.flow.Name,
		// Another app with the same names, or this job started afresh, numbers its rows anew.
		Queue:     strconv.FormatInt(int64(generation.Start), 36) + " " + q.name,
		Watermark: q.set.Watermarks.Recent(ctx, q.flow),
	}, nil
}
