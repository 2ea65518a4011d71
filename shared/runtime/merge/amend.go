package merge

import (
	"context"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/driver"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
)

// replayPartition orders replayed events among the hub's.
const replayPartition = -1

// An Amendment adds what dead letters gave to the merge, all in one commit.
type Amendment struct {
	operators *operators
	rows      map[*flow.Flow]*state.RowWriter
}

// Amend calls do with an amendment of the newest known commit. Nothing of it is
// kept unless do commits it. After [state.ErrStale] the caller starts again.
func (m *Merger) Amend(ctx context.Context, heads lane.Heads, do func(*Amendment) error) error {
	return m.withState(ctx, heads, func(o *operators) error {
		return do(&Amendment{operators: o, rows: map[*flow.Flow]*state.RowWriter{}})
	})
}

// AddRow queues a row for any flow.
func (a *Amendment) AddRow(f *flow.Flow, row *state.Row) {
	if a.rows[f] == nil {
		a.rows[f] = new(state.RowWriter)
	}
	a.rows[f].Add(row)
}

// AddPayload gives a stateful flow a payload whose first row is stamped earliest.
// It reports false, and adds nothing, if that row's window has closed.
func (a *Amendment) AddPayload(f *flow.Flow, input int, payload []byte, earliest value.Time) (bool, error) {
	o := a.operators
	merge := o.statements[slices.Index(o.Job.Stateful, f)].merge
	if !merge.Accepts(earliest) {
		return false, nil
	}
	o.needsNewEpoch = true
	return true, merge.Add(driver.Source{Input: input, Partition: replayPartition}, payload)
}

// Commit makes the amendment durable, together with the letters that it replays.
func (a *Amendment) Commit(ctx context.Context, replayed []state.Replayed) error {
	return a.operators.commit(ctx, noClaim, func(next *state.Entry) {
		next.Merge.Replayed = replayed
		for _, f := range a.operators.Job.Flows {
			if rows := a.rows[f]; rows != nil {
				next.Enqueue(f.Queue, rows)
			}
		}
	})
}
