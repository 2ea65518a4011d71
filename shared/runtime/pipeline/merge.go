package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/state"
)

// segmentWeight is the least that a segment counts for against the size of a
// snapshot: reading one takes about as long as reading so many bytes.
const segmentWeight = 32 << 10

// A merger is this process's copy of the stateful operators.
type merger struct {
	mu      sync.Mutex
	state   *operators // nil when it has to be loaded
	retryAt time.Time
	last    atomic.Int64
}

func (m *merger) due(now time.Time, every time.Duration) bool {
	return now.UnixNano()-m.last.Load() >= int64(every)
}

// merge takes the lanes' segments up to their heads, commits the rows that they
// release and only then delivers them, a bounded amount at a time.
func (p *Pipeline) merge(ctx context.Context, views []view, e effort) error {
	for more := true; more; {
		if err := p.checkBacklog(ctx, p.commits); err != nil {
			return err
		}
		version := p.commits.chain.Head().Merge.Version
		o, err := p.operators(ctx, views)
		if err == nil {
			more, err = o.takeNew(ctx, views)
		}
		if err == nil && o.worthCommitting(e) {
			err = p.commit(ctx, o, !e.tick, nil)
		}
		if err != nil {
			// Rows may have left the operators without being committed.
			p.merger.state = nil
			if err = p.staleOr(ctx, err, version); errors.Is(err, errStale) {
				return nil
			}
			return err
		}
		if more {
			if err := p.drain(ctx, p.commits, false); err != nil {
				p.Log.Warn("committed rows are delayed", "error", err)
			}
		}
	}
	return nil
}

// staleOr tells state that a commit after version has trimmed, which is
// errStale, from state that is lost.
func (p *Pipeline) staleOr(ctx context.Context, err error, version int64) error {
	if !errors.Is(err, state.ErrTrimmed) {
		return err
	}
	head, failed := p.commits.chain.Refresh(ctx)
	if failed == nil && head.Merge.Version > version {
		return errStale
	}
	return cmp.Or(failed, err)
}

// operators returns the state as of the newest known commit, or past it by
// segments that released no row.
func (p *Pipeline) operators(ctx context.Context, views []view) (*operators, error) {
	merge := &p.commits.chain.Head().Merge
	if merge.Generation.Number != p.adopted.Load() {
		return nil, errStale
	}
	if o := p.merger.state; o != nil && o.snapshot.Epoch == merge.Snapshot.Epoch {
		o.tables.use(ctx, p)
		err := o.follow(ctx, merge, views)
		if !errors.Is(err, state.ErrTrimmed) && !o.irregular {
			return o, err
		}
	}
	p.merger.state = nil // before another is loaded: there may be room for only one
	o := newOperators(ctx, p, merge)
	err := p.snapshots.Load(ctx, merge.Snapshot, func(id string, r io.Reader) error {
		for _, f := range o.flows {
			if f.id == id {
				return f.engine.Restore(r)
			}
		}
		return nil // a redeploy has ended that flow
	})
	if err == nil {
		err = o.follow(ctx, merge, views)
	}
	if err != nil {
		return nil, err
	}
	p.merger.state = o
	return o, nil
}

func (o *operators) snapshotDue() bool {
	return o.irregular || o.weight >= max(o.snapshot.Bytes, o.p.Tuning.SnapshotMin*segmentWeight)
}

func (o *operators) worthCommitting(e effort) bool {
	if o.snapshotDue() || o.pendingBytes() > 0 {
		return true
	}
	// Segments that released nothing can stay uncommitted while the claim lasts.
	return o.uncommitted && (e.tick || !o.p.commits.chain.Head().Merge.Claim.HeldBy(o.p.Instance, o.p.now()))
}

// commit creates the job's next commit. also may add to it.
func (p *Pipeline) commit(ctx context.Context, o *operators, claim bool, also func(next *state.Entry)) error {
	for _, f := range o.flows {
		if f.Stop && len(f.letters) > 0 {
			return stopped(f.flow, "a row of "+f.letters[0].RowTime.Format(time.RFC3339), f.letters[0].Reason)
		}
		if err := p.putLetters(ctx, f.letters); err != nil {
			return err
		}
	}
	snapshot, saving := o.snapshot, o.snapshotDue()
	if saving {
		var err error
		if snapshot, err = o.save(ctx); err != nil {
			return err
		}
	}
	err := p.commits.chain.Update(ctx, func(next *state.Entry) error {
		if next.Merge.Version != o.version {
			return errStale
		}
		p.stamp(next)
		merge := &next.Merge
		merge.Snapshot, merge.Claim = snapshot, state.Claim{}
		if claim {
			merge.Claim = state.Claim{Holder: p.Instance, Until: p.now().Add(p.Tuning.Claim)}
		}
		merge.Taken, merge.Released = map[string]int64{}, map[string]state.Release{}
		for name, taken := range o.lanes {
			merge.Taken[name] = taken.Segment
		}
		for _, f := range o.flows {
			merge.Released[f.id] = state.Release{Watermark: f.watermark, Due: min(f.engine.Due(), value.MaxTime)}
			next.Enqueue(f.queue, &f.rows)
			p.claimQueue(next, f.flow)
		}
		if also != nil {
			also(next)
		}
		return nil
	})
	if err != nil {
		return err
	}
	o.version, o.uncommitted, o.irregular = o.version+1, false, false
	for _, f := range o.flows {
		f.reset()
	}
	if saving {
		o.snapshot, o.weight = snapshot, 0
		if err := p.snapshots.DeleteBefore(ctx, snapshot); err != nil {
			p.Log.Warn("old snapshots stay until the next one", "error", err)
		}
	}
	return nil
}

func (o *operators) save(ctx context.Context) (state.Snapshot, error) {
	ids := make([]string, len(o.flows))
	for i, f := range o.flows {
		ids[i] = f.id
	}
	snapshot, err := o.p.snapshots.Save(ctx, o.version+1, ids, func(i int, w io.Writer) error {
		return o.flows[i].engine.Snapshot(w)
	})
	if err != nil {
		return snapshot, fmt.Errorf("save the state: %w", err)
	}
	snapshot.Lanes, snapshot.Epoch = maps.Clone(o.lanes), o.snapshot.Epoch
	if o.irregular {
		snapshot.Epoch++
	}
	return snapshot, nil
}
