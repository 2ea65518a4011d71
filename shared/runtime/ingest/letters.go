package ingest

import (
	"context"
	"fmt"
	"time"

	"sluice/shared/query/value"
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
		Event:     deadletter.EventOf(e),
	}
	if p.generation != nil {
		letter.Generation = p.generation.Number
	}
	return letter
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

// earlierLetters is the dead letters that a lane's events in one span of time
// had before this process came to them.
//
// A deployment is followed by a redelivery of the last batch. If it mended what
// made an event a dead letter, the event would land now, and again when its letter
// is replayed. So a redelivery does not run an event that is already a dead letter.
type earlierLetters struct {
	from, until value.Time
	ids         map[string]bool
}

// loadEarlierLetters makes the partition's earlier letters cover the event in hand.
func (p *piece) loadEarlierLetters() error {
	known := &p.partition.earlier
	if enqueued := p.event.Enqueued; known.from <= enqueued && enqueued < known.until {
		return nil
	}
	return p.partition.listEarlierLetters(p.ctx, p.event.Enqueued)
}

func (p *partition) listEarlierLetters(ctx context.Context, enqueued value.Time) error {
	in := p.ingest.Instance
	// No other deployment can have seen an event that arrived after the rollout.
	afterRollout := in.Started.Add(in.Tuning.Rollout + in.Tuning.Skew)
	if enqueued >= afterRollout {
		p.earlier = earlierLetters{from: afterRollout, until: value.MaxTime}
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, instance.StatusTimeout)
	defer cancel()
	hour := enqueued.Std().Truncate(time.Hour)
	ids, err := in.Letters.OfHour(ctx, p.Name, hour)
	if err != nil && p.stores {
		return err
	}
	if err != nil {
		// Direct outputs go on without the store.
		in.Log.Warn("could not look for earlier dead letters", "error", err)
	}
	p.earlier = earlierLetters{from: value.TimeOf(hour), until: value.TimeOf(hour.Add(time.Hour)), ids: ids}
	return nil
}

// hasEarlierLetter reports whether a flow's row of the event in hand is in an
// earlier letter: the event's, or the row's own.
func (p *piece) hasEarlierLetter(f *flow.Flow, index int) bool {
	ids := p.partition.earlier.ids
	if len(ids) == 0 {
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
		return ids[letter.Name()]
	}
	return has(deadletter.Decode, 0) || has(deadletter.Query, 0) || has(deadletter.Output, index)
}
