package merge

import (
	"context"
	"fmt"
	"io"
	"maps"
	"time"

	"sluice/shared/runtime/state"
)

func (o *operators) pendingBytes() int {
	size := 0
	for _, s := range o.statements {
		size += s.pendingBytes()
	}
	return size
}

func (o *operators) snapshotDue() bool {
	return o.needsNewEpoch || o.weight >= max(o.snapshot.Bytes, o.Instance.Tuning.SnapshotMin*segmentWeight)
}

func (o *operators) worthCommitting(last bool) bool {
	if o.snapshotDue() || o.pendingBytes() > 0 {
		return true
	}
	// Segments that released nothing can stay uncommitted while the claim lasts.
	claimed := o.Instance.Holds(o.Commits.Head().Merge.Claim)
	return o.uncommitted && (last || !claimed)
}

// commit creates the job's next commit, after the dead letters and the snapshot
// that it needs. also, unless it is nil, adds to the commit.
func (o *operators) commit(ctx context.Context, claim func() state.Claim, also func(next *state.Entry)) error {
	if err := o.putLetters(ctx); err != nil {
		return err
	}
	snapshot := o.snapshot
	if o.snapshotDue() {
		saved, err := o.save(ctx)
		if err != nil {
			return fmt.Errorf("save the state: %w", err)
		}
		snapshot = saved
	}

	err := o.Commits.Update(ctx, func(next *state.Entry) error {
		if o.isOvertaken(&next.Merge) {
			return state.ErrStale
		}
		next.Merge.NextVersion(o.Instance.Now())
		next.Merge.Snapshot = snapshot
		next.Merge.Claim = claim()
		o.addTo(next)
		if also != nil {
			also(next)
		}
		return nil
	})
	if err != nil {
		return err
	}
	o.afterCommit(ctx, snapshot)
	return nil
}

// isOvertaken reports whether another commit has followed the one that the operators are at.
func (o *operators) isOvertaken(newest *state.Merge) bool { return newest.Version != o.version }

func (o *operators) putLetters(ctx context.Context) error {
	for _, s := range o.statements {
		if s.flow.Stop && len(s.letters) > 0 {
			first := s.letters[0]
			return s.flow.Stopped("a row of "+first.RowTime.Format(time.RFC3339), first.Reason)
		}
		if err := o.Instance.PutLetters(ctx, s.letters); err != nil {
			return err
		}
	}
	return nil
}

func (o *operators) save(ctx context.Context) (state.Snapshot, error) {
	ids := make([]string, len(o.statements))
	for i, s := range o.statements {
		ids[i] = s.id
	}
	write := func(i int, w io.Writer) error { return o.statements[i].merge.Snapshot(w) }
	snapshot, err := o.Snapshots.Save(ctx, o.version+1, ids, write)
	if err != nil {
		return snapshot, err
	}
	snapshot.Lanes = maps.Clone(o.lanes)
	snapshot.Epoch = o.snapshot.Epoch
	if o.needsNewEpoch {
		snapshot.Epoch++
	}
	return snapshot, nil
}

// addTo puts the lanes' positions and the released rows into a commit.
func (o *operators) addTo(next *state.Entry) {
	next.Merge.Taken = map[string]int64{}
	for name, taken := range o.lanes {
		next.Merge.Taken[name] = taken.Segment
	}
	next.Merge.Released = map[string]state.Release{}
	for _, s := range o.statements {
		next.Merge.Released[s.id] = state.Release{Watermark: s.merge.Released(), Due: s.merge.Due()}
		next.Enqueue(s.flow.Queue, &s.rows)
		o.Outputs.Claim(next, s.flow)
		if len(s.letters) > 0 {
			queue := next.Queues[s.flow.Queue]
			failed := state.NewOutcomes(0, len(s.letters), next.Merge.Time)
			failed.Streak = -queue.Pending() // these rows are delivered later, and show no mending
			queue.Outcomes = queue.Outcomes.Then(failed)
			next.Queues[s.flow.Queue] = queue
		}
	}
}

func (o *operators) afterCommit(ctx context.Context, snapshot state.Snapshot) {
	o.version++
	o.uncommitted = false
	o.needsNewEpoch = false
	for _, s := range o.statements {
		s.forgetCommitted()
	}
	if snapshot.Name == o.snapshot.Name {
		return
	}
	o.snapshot = snapshot
	o.weight = 0
	if err := o.Snapshots.DeleteBefore(ctx, snapshot); err != nil {
		o.Instance.Log.Warn("old snapshots stay until the next one", "error", err)
	}
}
