package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"

	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// stopped is the error of an output with onError: stop.
func stopped(f *flow, where, reason string) error {
	return fmt.Errorf("%w: output %s has onError: stop, and waits at %s: %s", sink.ErrSetup, f.Name, where, reason)
}

// setAside makes a dead letter of an event that the readers missed.
func (w *workspace) setAside(e *stream.Event, stage deadletter.Stage, part int, cause error, readers ...*reader) error {
	letter := w.letter(e, stage, cause.Error())
	letter.Part = part
	for _, r := range readers {
		if r.engine == nil {
			continue // a capture keeps any bytes
		}
		if r.Stop && r.takes {
			return stopped(r.flow, fmt.Sprintf("event %d of %s", e.Sequence, w.lane.name), letter.Reason)
		}
		letter.Outputs = append(letter.Outputs, r.Name)
	}
	if r := readers[0]; stage == deadletter.Query && r.route == merged {
		// A rebuilt statement reads the event again. If it fails again, that
		// must not be taken for the earlier failure, which the rebuild mends.
		letter.ID = fmt.Sprintf("%s_g%d", letter.Name(), w.generation.Flows[r.Name].Born)
	}
	w.letters = append(w.letters, letter)
	w.size += len(e.Body) + rowOverhead
	return nil
}

func (w *workspace) letter(e *stream.Event, stage deadletter.Stage, reason string) *deadletter.Letter {
	in := w.p.Inputs[w.input]
	letter := &deadletter.Letter{
		Stage: stage, Reason: reason, Source: w.lane.name, Input: in.Name, Hub: in.HubName, Partition: w.lane.partition,
		Sequence: e.Sequence, Enqueued: e.Enqueued.Std(),
		Event: eventOf(e),
	}
	if w.generation != nil {
		letter.Generation = w.generation.Number
	}
	return letter
}

func eventOf(e *stream.Event) *deadletter.Event {
	event := &deadletter.Event{Offset: e.Offset, PartitionKey: e.PartitionKey, Properties: e.Properties, System: e.System}
	event.SetBody(e.Body)
	return event
}

// rejecter returns a batch's Reject. source gives what is known of a row's event.
func (p *Pipeline) rejecter(f *flow, rows []sink.Row, source func(ctx context.Context, row int) (*deadletter.Letter, error)) func(context.Context, []sink.Rejection) error {
	return func(ctx context.Context, rejections []sink.Rejection) error {
		letters := make([]*deadletter.Letter, len(rejections))
		for i, rejection := range rejections {
			row := &rows[rejection.Index]
			if f.Stop {
				return stopped(f, fmt.Sprintf("a row from %s, number %d", row.Origin.Source, row.Origin.Sequence), rejection.Reason)
			}
			letter, err := source(ctx, rejection.Index)
			if err != nil {
				return err
			}
			letter.Stage, letter.Reason, letter.Outputs = deadletter.Output, rejection.Reason, []string{f.Name}
			letter.Source, letter.Sequence, letter.Enqueued = row.Origin.Source, row.Origin.Sequence, row.Origin.Enqueued.Std()
			letter.Part, letter.Index = row.Origin.Part, row.Origin.Index
			if f.Type != captureType {
				letter.Row, letter.RowTime = bytes.Clone(row.Data), row.Time.Std()
			}
			if letter.ID = letter.Name(); row.At != row.Origin.Position {
				// A replayed row. Its first letter is closed for good.
				letter.ID += fmt.Sprintf("_r%d", row.At.Sequence)
			}
			letters[i] = letter
		}
		return p.putLetters(ctx, letters)
	}
}

func (p *Pipeline) putLetters(ctx context.Context, letters []*deadletter.Letter) error {
	if len(letters) == 0 {
		return nil
	}
	var added atomic.Int64
	err := each(p, letters, func(letter *deadletter.Letter) error {
		created, err := p.letters.Put(ctx, letter)
		if created {
			added.Add(1)
		}
		return err
	})
	if added.Load() > 0 {
		p.Observer.SetAside(p.Name, int(added.Load()))
		p.Log.Warn("dead letters", "count", added.Load(), "source", letters[0].Source, "first", letters[0].Reason)
	}
	return err
}
