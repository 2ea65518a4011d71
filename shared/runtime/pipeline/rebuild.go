package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

const readLimit = 2000

// rebuild reads from the hub what a changed statement needs and the trigger
// has passed: the events before until or, if that is nil, all there are. Each
// piece is a segment, so another call resumes where this one stops.
func (p *Pipeline) rebuild(ctx context.Context, l *lane, until *stream.Position) error {
	head := l.chain.Head()
	generation, err := p.generationOf(ctx, head)
	if err != nil {
		return err
	}
	var behind []*flow
	from := value.MaxTime
	for _, f := range p.stateful {
		flow := generation.Flows[f.Name]
		progress := progressOf(head, flow.ID)
		if !f.reads(l.input) || !flow.Rebuilt() || progress.Live {
			continue
		}
		start := p.firstEvent(generation, f)
		if progress.Mark.Next > 0 {
			if until != nil && missing(progress.Mark, *until) == 0 {
				continue
			}
			start = max(start, progress.Mark.Enqueued)
		}
		behind, from = append(behind, f), min(from, start)
	}
	if behind == nil {
		return nil
	}
	err = p.readHub(ctx, l, from, until, func(events []stream.Event) error {
		_, err := p.take(ctx, l, events, behind)
		return err
	})
	if err != nil {
		return fmt.Errorf("rebuild output %s: %w", behind[0].Name, err)
	}
	return nil
}

// readHub yields the partition's events from a time on, and before until if it
// is not nil. It starts by time, since a recreated hub has other numbers.
func (p *Pipeline) readHub(ctx context.Context, l *lane, from value.Time, until *stream.Position, yield func([]stream.Event) error) error {
	in := p.Inputs[l.input]
	for start := (stream.Start{Enqueued: max(from, 0)}); ; {
		events, err := in.Hub.Read(ctx, l.partition, start, readLimit)
		if errors.Is(err, stream.ErrNotFound) {
			// So says a missing consumer group too, which must not pass for an empty hub.
			if _, gone := in.Hub.Partition(ctx, l.partition); errors.Is(gone, stream.ErrNotFound) {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", l.name, err)
		}
		past := slices.IndexFunc(events, func(e stream.Event) bool {
			return until != nil && (e.Sequence >= until.Sequence || e.Enqueued > until.Enqueued)
		})
		if past >= 0 {
			events = events[:past]
		}
		if len(events) == 0 {
			return nil
		}
		if err := yield(events); err != nil || past >= 0 {
			return err
		}
		start.Sequence = events[len(events)-1].Sequence + 1
	}
}
