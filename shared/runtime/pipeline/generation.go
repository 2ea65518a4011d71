package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/state"
)

// ErrSuperseded is the answer of a deployment that a later one has replaced.
var ErrSuperseded = errors.New("a later deployment of this job has taken over")

var (
	errNotDeployed = errors.New("the job's files differ from the deployment that is running; deploy them first")
	errGuest       = errors.New("the job's hub and state are real, so its events are for its deployment to take")
)

const maxRetired = 16

// generation returns the generation of this deployment, as far as this process
// knows, and opens one if the deployment is new.
func (p *Pipeline) generation(ctx context.Context) (*state.Generation, error) {
	head, err := p.commits.chain.Load(ctx)
	if err == nil && head.Merge.Generation.Deployment != p.Deployment {
		head, err = p.open(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A rollback brings this deployment back under other flows. A process keeps
	// to one generation, so that no work of its own straddles two.
	if number := head.Merge.Generation.Number; !p.adopted.CompareAndSwap(0, number) && p.adopted.Load() != number {
		return nil, ErrSuperseded
	}
	return &head.Merge.Generation, nil
}

// generationOf is generation, and no older than the one that wrote a lane's head.
func (p *Pipeline) generationOf(ctx context.Context, head *state.Entry) (*state.Generation, error) {
	if head.Lane.Generation > p.commits.chain.Head().Merge.Generation.Number {
		if _, err := p.commits.chain.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	return p.generation(ctx)
}

func (p *Pipeline) open(ctx context.Context) (*state.Entry, error) {
	head, err := p.commits.chain.Refresh(ctx)
	if err != nil || head.Merge.Generation.Deployment == p.Deployment {
		return head, err
	}
	if err := p.mayReplace(&head.Merge.Generation); err != nil {
		return nil, err
	}
	reached := value.MinTime
	if head.Merge.Generation.Number > 0 && len(p.stateful) > 0 {
		if reached, err = p.reached(ctx); err != nil {
			return nil, err
		}
	}
	err = p.commits.chain.Update(ctx, func(next *state.Entry) error {
		if next.Merge.Generation.Deployment == p.Deployment {
			return state.ErrUnchanged
		}
		if err := p.mayReplace(&next.Merge.Generation); err != nil {
			return err
		}
		p.stamp(next)
		next.Merge.Generation, next.Merge.Claim = p.nextGeneration(&next.Merge, reached), state.Claim{}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if head = p.commits.chain.Head(); head.Merge.Generation.Deployment != p.Deployment {
		return nil, ErrSuperseded
	}
	return head, nil
}

// mayReplace tells a rollback from an instance of the old deployment that is
// still running, or that started while the new one was rolling out.
func (p *Pipeline) mayReplace(current *state.Generation) error {
	if p.Guest {
		return errNotDeployed
	}
	if p.adopted.Load() != 0 {
		return ErrSuperseded
	}
	for _, retired := range current.Retired {
		if retired.Deployment == p.Deployment && (p.started < retired.At || p.now() < retired.At.Add(p.Tuning.Rollout)) {
			return ErrSuperseded
		}
	}
	return nil
}

// reached is the latest arrival that the job has read.
func (p *Pipeline) reached(ctx context.Context) (value.Time, error) {
	views, err := p.survey(ctx)
	latest := value.MinTime
	for _, v := range views {
		if v.head.Lane.Mark.Next > 0 {
			latest = max(latest, v.head.Lane.Mark.Enqueued)
		}
	}
	return latest, err
}

func (p *Pipeline) nextGeneration(merge *state.Merge, reached value.Time) state.Generation {
	old := merge.Generation
	next := state.Generation{Number: old.Number + 1, Deployment: p.Deployment, Start: old.Start, Flows: map[string]state.Flow{}}
	if old.Number == 0 {
		next.Start = merge.Time
	} else {
		next.Retired = append(slices.Clone(old.Retired), state.Retired{Deployment: old.Deployment, At: p.now()})
		next.Retired = next.Retired[max(0, len(next.Retired)-maxRetired):]
	}
	for _, f := range p.stateful {
		before, existed := old.Flows[f.Name]
		if existed && before.Fingerprint == f.Fingerprint {
			next.Flows[f.Name] = before
			continue
		}
		from := reached
		if existed {
			from = max(before.From, released(merge, before.ID).Watermark)
		}
		next.Flows[f.Name] = state.Flow{
			ID: fmt.Sprintf("%d:%s", next.Number, f.Name), Fingerprint: f.Fingerprint, Born: next.Number, From: from,
		}
	}
	return next
}

// stamp makes next a new version of the merge.
func (p *Pipeline) stamp(next *state.Entry) {
	next.Merge.Version++
	next.Merge.Time = max(next.Merge.Time, p.now())
}

func released(merge *state.Merge, id string) state.Release {
	if release, ok := merge.Released[id]; ok {
		return release
	}
	return state.Release{Watermark: value.MinTime, Due: value.MaxTime}
}

// flowID names the flow's progress in a lane.
func flowID(generation *state.Generation, f *flow) string {
	if f.route == merged {
		return generation.Flows[f.Name].ID
	}
	return f.queue
}

// firstRow is the time of the earliest row that f gives. The generation is nil
// where nothing needs it.
func (p *Pipeline) firstRow(generation *state.Generation, f *flow) value.Time {
	first := p.Start
	if p.StartNow {
		first = generation.Start
	}
	switch {
	case f.statement == nil:
		return value.MinTime
	case f.route == merged:
		return max(first, generation.Flows[f.Name].From)
	}
	return first
}

// firstEvent is the earliest arrival that can matter to f's rows.
func (p *Pipeline) firstEvent(generation *state.Generation, f *flow) value.Time {
	first := p.firstRow(generation, f)
	if first <= value.MinTime {
		return value.MinTime
	}
	return first.Add(-f.statement.Lookback - engine.MaxEarly)
}

func progressOf(head *state.Entry, id string) state.Progress {
	if progress, ok := head.Lane.Flows[id]; ok {
		return progress
	}
	return state.Progress{Watermark: value.MinTime}
}
