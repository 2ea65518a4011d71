package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// An effort is how much an advance does besides merging and delivering.
type effort struct {
	quiet bool // look for quiet partitions
	tick  bool // no batch may follow, so leave nothing for later
}

// advance moves the whole job on, as far as its lanes allow.
func (p *Pipeline) advance(ctx context.Context, e effort) error {
	if !p.merger.mu.TryLock() {
		return nil
	}
	defer p.merger.mu.Unlock()
	p.merger.last.Store(p.Now().UnixNano())

	head, err := p.commits.chain.Refresh(ctx)
	if err != nil {
		return err
	}
	generation, err := p.generation(ctx)
	if err != nil {
		return err
	}
	mayMerge := head.Merge.Claim.OpenTo(p.Instance, p.now())
	if !mayMerge && !e.tick {
		return nil
	}
	views, err := p.survey(ctx)
	if err != nil {
		return p.report(ctx, MergeSource, err)
	}

	var errs []error
	if e.quiet {
		errs = append(errs, each(p, views, func(v view) error { return p.visit(ctx, v.lane, views, e) }))
		if slices.ContainsFunc(views, func(v view) bool { return v.chain.Head() != v.head }) {
			if views, err = p.survey(ctx); err != nil {
				return errors.Join(append(errs, err)...)
			}
		}
	}
	for _, f := range p.stateful {
		if watermark := shown(watermarkOf(f, flowID(generation, f), views)); !watermark.IsZero() {
			p.Observer.Merged(p.Name, f.Name, p.Now().Sub(watermark))
		}
	}
	if mayMerge {
		// After a failure the state is loaded anew, which is too dear for every batch.
		if rested := e.tick || !p.Now().Before(p.merger.retryAt); rested && p.worthMerging(generation, views) {
			err := p.merge(ctx, views, e)
			if errs = append(errs, p.report(ctx, MergeSource, err)); err != nil {
				p.merger.retryAt = p.Now().Add(p.Tuning.RetryAfter)
			}
		}
		errs = append(errs, p.drain(ctx, p.commits, false), p.commits.chain.Trim(ctx, p.commits.chain.Head().DeliveredThrough()))
	}
	for _, v := range views {
		errs = append(errs, p.trim(ctx, v.lane))
	}
	return errors.Join(errs...)
}

// visit does for a lane what its trigger will not, unless a batch is in it.
func (p *Pipeline) visit(ctx context.Context, l *lane, all []view, e effort) error {
	if !l.mu.TryLock() {
		return nil
	}
	var err error
	if l.stores {
		if e.tick {
			err = p.rebuild(ctx, l, nil)
		}
		if err == nil {
			err = p.showQuiet(ctx, l, all, e)
		}
	}
	l.mu.Unlock()
	return errors.Join(p.report(ctx, "partition "+l.name, err), p.drain(ctx, l.feed, false))
}

// showQuiet moves a lane's time to the clock if its partition has nothing unread.
//
// Quiet is not behind. The clock is read first and the hub second: any event
// that the hub does not know of then arrives after that reading.
func (p *Pipeline) showQuiet(ctx context.Context, l *lane, all []view, e effort) error {
	w := p.workspace(ctx, l.input)
	defer p.release(w)
	if err := p.begin(ctx, w, l, nil); err != nil {
		return err
	}
	w.arrived = p.now().Add(-p.Tuning.Skew)
	merge := &p.commits.chain.Head().Merge
	useful := false
	for _, r := range w.readers {
		switch before := r.progress.Watermark; {
		case r.route == merged:
			r.quiet(w.arrived)
			due := released(merge, r.id).Due
			// Rows not yet merged may be due sooner. Between ticks, more
			// batches will tell, at no cost.
			unknown := hasUnmerged(merge, r.flow, all) && (e.tick || due == value.MaxTime)
			useful = useful || r.progress.Watermark > before && (unknown || before <= due && due < r.progress.Watermark)
		case r.route == queued && r.traits.Delivery == sink.Files:
			queue := w.head.Queues[r.queue]
			_, end := fileWindow(queue.Delivered.Arrival, r.traits.Window)
			useful = useful || queue.Pending() > 0 && w.head.Lane.Arrived < end && end <= w.arrived
		}
	}
	if !useful {
		return nil
	}

	partition, err := p.Inputs[l.input].Hub.Partition(ctx, l.partition)
	if errors.Is(err, stream.ErrNotFound) {
		partition.Empty = true // the hub was recreated with fewer partitions
	} else if err != nil {
		return fmt.Errorf("ask the hub about %s: %w", l.name, err)
	}
	for _, r := range w.readers {
		needsLast := r.route != direct && !partition.Empty && partition.Last.Enqueued >= r.firstEvent
		if needsLast && !r.progress.Mark.Covers(partition.Last) && !r.startsAfter(w.head, partition.Last) {
			return nil // behind
		}
	}
	if err := p.record(ctx, w); !errors.Is(err, errStale) {
		return err
	}
	return nil
}

// startsAfter reports whether r is an output without state that was added after
// the trigger had passed the event at last.
func (r *reader) startsAfter(head *state.Entry, last stream.Position) bool {
	return r.route == queued && r.progress.Mark.Next == 0 && head.Lane.Mark.Covers(last)
}

func hasUnmerged(merge *state.Merge, f *flow, views []view) bool {
	return slices.ContainsFunc(views, func(v view) bool {
		return f.reads(v.input) && v.head.Lane.LastPayload > merge.Taken[v.name]
	})
}

// watermarkOf is the lowest watermark of a flow's lanes.
func watermarkOf(f *flow, id string, views []view) value.Time {
	lowest := value.MaxTime
	for _, v := range views {
		if f.reads(v.input) {
			lowest = min(lowest, progressOf(v.head, id).Watermark)
		}
	}
	return lowest
}

// worthMerging tells from the heads alone, so that an instance with nothing to
// do need not load the state.
func (p *Pipeline) worthMerging(generation *state.Generation, views []view) bool {
	merge := &p.commits.chain.Head().Merge
	return slices.ContainsFunc(p.stateful, func(f *flow) bool {
		id := generation.Flows[f.Name].ID
		watermark, release := watermarkOf(f, id, views), released(merge, id)
		piledUp := slices.ContainsFunc(views, func(v view) bool {
			return f.reads(v.input) && v.head.Number-merge.Taken[v.name] >= int64(p.Tuning.SnapshotMin)
		})
		return piledUp || watermark > release.Watermark && (watermark > release.Due || hasUnmerged(merge, f, views))
	})
}
