package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/chain"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/outbox"
)

// Delivered returns a time below which every row of an output has been delivered.
// A job that reads the output follows it. It writes nothing.
func (p *Pipeline) Delivered(ctx context.Context, output string) (value.Time, error) {
	i := slices.IndexFunc(p.job.Flows, func(f *flow.Flow) bool { return f.Name == output && f.Chained })
	if i < 0 {
		return 0, fmt.Errorf("no job reads the output %s", output)
	}
	return p.delivered(ctx, p.job.Flows[i])
}

// delivered follows a row's way, from the lanes to the outboxes. A row moves only
// forward, so one that is not seen at one step is seen at a later one.
func (p *Pipeline) delivered(ctx context.Context, f *flow.Flow) (value.Time, error) {
	delivered, err := p.reached(ctx, f)
	if err != nil {
		return 0, err
	}
	heads := p.lanes.Known().Of(f)
	commit, err := p.commits.Refresh(ctx)
	if err != nil {
		return 0, err
	}
	generation, err := p.generations.Current(ctx)
	if err != nil {
		return 0, err
	}

	id := f.ID(generation)
	if f.IsStateful() {
		release := commit.Merge.ReleaseOf(id)
		if heads.HaveUnmerged(&commit.Merge) {
			delivered = release.Watermark
		} else {
			delivered = max(release.Watermark, min(release.Due, delivered))
		}
	}

	boxes := []*outbox.Outbox{p.committed}
	for _, head := range heads {
		boxes = append(boxes, p.outboxes.OfLane(head.Lane))
	}
	for _, box := range boxes {
		waiting, err := box.Earliest(ctx, f, id)
		if err != nil {
			return 0, err
		}
		delivered = min(delivered, waiting)
	}
	return delivered, nil
}

// reached returns a time below which a flow will take no more events from any lane.
func (p *Pipeline) reached(ctx context.Context, f *flow.Flow) (value.Time, error) {
	heads, err := p.lanes.Refresh(ctx)
	if err != nil {
		return 0, err
	}

	lowest := p.instance.Now().Add(engine.MaxEarly) // no event that has arrived is stamped later
	writers := p.askWritersOnce(ctx)
	for _, head := range heads.Of(f) {
		watermarks, err := writers(head.Input)
		if err != nil {
			return 0, err
		}
		reached, err := p.ingest.Reached(ctx, head.Lane, f, watermarks)
		if err != nil {
			return 0, err
		}
		lowest = min(lowest, reached)
	}
	return lowest, nil
}

// askWritersOnce returns a function that asks an input's writers when it is first called for that input.
func (p *Pipeline) askWritersOnce(ctx context.Context) func(input int) (chain.Watermarks, error) {
	answers := make([]func() (chain.Watermarks, error), len(p.job.Inputs))
	for i, input := range p.job.Inputs {
		answers[i] = sync.OnceValues(func() (chain.Watermarks, error) { return chain.Ask(ctx, input.Writers) })
	}
	return func(input int) (chain.Watermarks, error) { return answers[input]() }
}

// recentWatermarks keeps the last answers of delivered, for the labels of a job's
// messages. An old answer is still true, so they are renewed only now and then.
type recentWatermarks struct {
	pipeline *Pipeline

	mu    sync.Mutex
	known chain.Watermarks
	asked map[string]time.Time
}

// Recent implements [outbox.Watermarks].
func (r *recentWatermarks) Recent(ctx context.Context, f *flow.Flow) value.Time {
	fresh := value.MinTime
	if r.takeTurn(f) {
		if delivered, err := r.pipeline.delivered(ctx, f); err == nil {
			fresh = delivered
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known.Raise(f.Name, fresh)
	return r.known[f.Name]
}

func (r *recentWatermarks) takeTurn(f *flow.Flow) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	in := r.pipeline.instance
	if in.Clock().Sub(r.asked[f.Name]) < in.Tuning.MergeEvery {
		return false
	}
	r.asked[f.Name] = in.Clock()
	return true
}
