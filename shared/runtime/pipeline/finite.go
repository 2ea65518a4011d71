package pipeline

import (
	"context"
	"errors"
	"slices"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

func (p *Pipeline) ended(t value.Time) bool { return p.End != 0 && t >= p.End }

// FirstEvent is the earliest arrival that can matter to a row stamped t.
func (p *Pipeline) FirstEvent(t value.Time) value.Time {
	first := t
	for _, statement := range p.Program.Statements {
		first = min(first, t.Add(-statement.Lookback-engine.MaxEarly))
	}
	return first
}

// Mark says which of a partition's events are known to be taken.
func (p *Pipeline) Mark(ctx context.Context, input int, partition string) (stream.Mark, error) {
	l, err := p.lane(input, partition)
	if err != nil {
		return stream.Mark{}, err
	}
	head, err := l.chain.Refresh(ctx)
	return head.Lane.Mark, err
}

// Began returns the time of the job's first row, as near as the store knows it,
// or value.MaxTime if it has taken no event.
func (p *Pipeline) Began(ctx context.Context) (value.Time, error) {
	head, err := p.commits.chain.Refresh(ctx)
	if err == nil {
		err = p.discover(ctx)
	}
	began := value.MaxTime
	for _, l := range p.knownLanes() {
		lane, failed := l.chain.Refresh(ctx)
		if err = errors.Join(err, failed); lane.Lane.Mark.Next > 0 {
			began = min(began, lane.Lane.Began.Add(-max(p.Policy.LateArrival, 0)))
		}
	}
	if p.StartNow {
		return max(began, head.Merge.Generation.Start), err
	}
	return max(began, p.Start), err
}

// Finish says that no event will follow, so every window and file closes. It
// reports whether all rows are delivered; if not, call it again after a while.
func (p *Pipeline) Finish(ctx context.Context) (done bool, err error) {
	p.finished.Store(true)
	views, err := p.survey(ctx)
	if err != nil {
		return false, err
	}
	if err := each(p, views, func(v view) error { return p.endLane(ctx, v.lane) }); err != nil {
		return false, err
	}
	if err := p.Tick(ctx); err != nil {
		return false, err
	}
	views, commit := viewsOf(p.knownLanes()), p.commits.chain.Head()
	pending := func(head *state.Entry) bool { return head.DeliveredThrough() < head.Number }
	return !pending(commit) && !slices.ContainsFunc(views, func(v view) bool { return pending(v.head) }) &&
		!p.worthMerging(&commit.Merge.Generation, views), nil
}

// lastWatermark is above every row, and below the watermark of no lanes at all.
const lastWatermark = value.MaxTime - 1

func (p *Pipeline) endLane(ctx context.Context, l *lane) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.stores {
		return p.heartbeat(ctx, l)
	}
	w := p.workspace(ctx, l.input)
	defer p.release(w)
	if err := p.begin(ctx, w, l, nil); err != nil || w.head.Lane.Arrived == lastWatermark {
		return err
	}
	w.arrived = lastWatermark
	for _, r := range w.readers {
		r.progress.Watermark = lastWatermark
	}
	return p.record(ctx, w)
}
