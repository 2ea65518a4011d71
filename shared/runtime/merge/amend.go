package merge

import (
	"context"
	"maps"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/driver"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/shard"
	"sluice/shared/runtime/state"
)

// An Amendment adds what dead letters gave to the merge, all in one commit.
type Amendment struct {
	config    *Config
	committed *state.Merge
	rows      map[*flow.Flow]*state.RowWriter

	// A whole merge takes payloads at once. A sharded one has no operators here, and keeps them for its next round.
	operators *operators
	waiting   []state.Amendment
	payloads  [][]byte // of those
}

// Amend calls do with an amendment of the newest known commit. Nothing of it is
// kept unless do commits it. After [state.ErrStale] the caller starts again.
func (m *Merger) Amend(ctx context.Context, heads lane.Heads, do func(*Amendment) error) error {
	committed := &m.config.Commits.Head().Merge
	a := &Amendment{config: &m.config, committed: committed, rows: map[*flow.Flow]*state.RowWriter{}}
	if !m.config.Generations.Adopted(&committed.Generation) {
		return state.ErrStale
	}
	if committed.Sharding.On {
		return do(a)
	}
	return m.withState(ctx, heads, func(o *operators) error {
		a.operators = o
		return do(a)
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
	if a.operators == nil {
		return a.keepPayload(f, input, payload, earliest), nil
	}
	merge := a.operators.statements[slices.Index(a.config.Job.Stateful, f)].merge
	if !merge.Accepts(earliest) {
		return false, nil
	}
	a.operators.needsNewEpoch = true
	return true, merge.Add(driver.Source{Input: input, Partition: shard.ReplayPartition}, payload)
}

func (a *Amendment) keepPayload(f *flow.Flow, input int, payload []byte, earliest value.Time) bool {
	id := f.ID(&a.committed.Generation)
	if !f.Statement.AcceptsAt(a.nextRoundsStart(id), earliest) {
		return false
	}
	name := a.config.Job.Program.Inputs[input].Name
	a.waiting = append(a.waiting, state.Amendment{Flow: id, Input: name, Earliest: earliest})
	a.payloads = append(a.payloads, payload)
	return true
}

// nextRoundsStart returns the watermark that a flow will have reached when a round next opens.
func (a *Amendment) nextRoundsStart(flowID string) value.Time {
	if round := a.committed.Sharding.Round; round != nil {
		return round.FlowOf(flowID).Watermark
	}
	return a.committed.ReleaseOf(flowID).Watermark
}

// Commit makes the amendment durable, together with the letters that it replays.
func (a *Amendment) Commit(ctx context.Context, replayed []state.Replayed) error {
	addRows := func(next *state.Entry) {
		next.Merge.Replayed = replayed
		for _, f := range a.config.Job.Flows {
			if rows := a.rows[f]; rows != nil {
				next.Enqueue(f.Queue, rows)
			}
		}
	}
	if a.operators != nil {
		return a.operators.commitState(ctx, noClaim, addRows)
	}

	if err := a.storePayloads(ctx); err != nil {
		return err
	}
	return newDraft(ctx, a.config, a.committed).commit(func(next *state.Entry) {
		addRows(next)
		merge := &next.Merge
		merge.Sharding.Amendments = slices.Concat(merge.Sharding.Amendments, a.waiting)
		released := map[string]state.Release{}
		maps.Copy(released, merge.Released)
		merge.Released = released
		for _, amendment := range a.waiting {
			release := merge.ReleaseOf(amendment.Flow)
			release.Due = min(release.Due, amendment.Earliest)
			released[amendment.Flow] = release
		}
	})
}

func (a *Amendment) storePayloads(ctx context.Context) error {
	if len(a.payloads) == 0 {
		return nil
	}
	extents, err := a.config.Rounds.Snapshots.Put(ctx, a.committed.Version+1, a.payloads)
	for i := range a.waiting {
		a.waiting[i].Payload = extents[i]
	}
	return err
}
