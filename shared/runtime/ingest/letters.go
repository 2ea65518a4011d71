package ingest

import (
	"context"
	"fmt"
	"sync"

	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/stream"
)

// newLetter starts the dead letter of an event.
func (p *piece) newLetter(e *stream.Event, stage deadletter.Stage, reason string) *deadletter.Letter {
	partition := p.partition
	letter := &deadletter.Letter{
		Stage:     stage,
		Reason:    reason,
		Source:    partition.Name,
		Input:     partition.input.Name,
		Hub:       partition.input.HubName,
		Partition: partition.Partition,
		Sequence:  e.Sequence,
		Enqueued:  e.Enqueued.Std(),
		Event:     p.copies.of(e),
	}
	if p.generation != nil {
		letter.Generation = p.generation.Number
	}
	return letter
}

// eventCopies gives all the letters of an event one copy of it. It is safe for
// concurrent use, since direct outputs are written side by side.
type eventCopies struct {
	mu      sync.Mutex
	byEvent map[*stream.Event]*deadletter.Event
}

func (c *eventCopies) of(e *stream.Event) *deadletter.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byEvent == nil {
		c.byEvent = map[*stream.Event]*deadletter.Event{}
	}
	if c.byEvent[e] == nil {
		c.byEvent[e] = deadletter.EventOf(e)
	}
	return c.byEvent[e]
}

// setAside keeps the letter of the event in hand, which some statements missed.
// It fails if one of them would rather wait.
func (p *piece) setAside(letter *deadletter.Letter, missed ...*statement) error {
	for _, s := range missed {
		if s.flow.Stop && !s.lane.Skip {
			return s.flow.Stopped(fmt.Sprintf("event %d of %s", letter.Sequence, letter.Source), letter.Reason)
		}
		letter.Outputs = append(letter.Outputs, s.flow.Name)
	}
	p.letters = append(p.letters, letter)
	p.size += len(p.event.Body) + flow.RowOverhead
	return nil
}

// loadEarlierLetters makes the partition's earlier letters cover the event in hand.
func (p *piece) loadEarlierLetters() error {
	partition := p.partition
	if partition.earlier.Covers(p.event.Enqueued) {
		return nil
	}
	return partition.earlier.Load(p.ctx, partition.ingest.Instance, partition.Name, p.event.Enqueued)
}

// closeSuperseded takes off the list the letters that the piece's own stand for from now on.
func (p *piece) closeSuperseded(ctx context.Context) error {
	in := p.partition.ingest.Instance
	letters := in.Letters.NewReader()
	return instance.Each(in, p.superseded, func(id string) error {
		letter, err := letters.Get(ctx, id)
		if err != nil {
			return err
		}
		return in.Letters.MarkReplayed(ctx, letter, in.Clock())
	})
}

// hasEarlierLetter reports whether a flow's row of the event in hand is in an
// earlier letter: the event's, or the row's own.
func (p *piece) hasEarlierLetter(f *flow.Flow, index int) bool {
	earlier := &p.partition.earlier
	if !earlier.Any() {
		return false
	}
	has := func(stage deadletter.Stage, index int) bool {
		letter := deadletter.Letter{
			Stage:    stage,
			Outputs:  []string{f.Name},
			Source:   p.partition.Name,
			Sequence: p.event.Sequence,
			Enqueued: p.event.Enqueued.Std(),
			Part:     p.stage.Event.Part,
			Index:    index,
		}
		return earlier.Has(letter.Name())
	}
	return has(deadletter.Decode, 0) || has(deadletter.Query, 0) || has(deadletter.Output, index)
}
