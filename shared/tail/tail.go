// Package tail shows a hub's events as they arrive. Start at [Follow].
package tail

import (
	"context"
	"time"
	"unicode/utf8"

	"sluice/shared/codec"
	"sluice/shared/deadletter"
	"sluice/shared/hub"
)

const pollEvery = 250 * time.Millisecond

// A Line is one event, as it is shown.
type Line struct {
	Partition string    `json:"partition"`
	Sequence  int64     `json:"sequence"`
	Enqueued  time.Time `json:"enqueued"`
	deadletter.Event
}

// Options say where to read.
type Options struct {
	From   hub.Start // the zero value is the oldest event
	Now    bool      // only events that are sent from now on
	Stop   bool      // at the hub's end
	Format codec.Options
}

// Follow yields events until ctx ends or yield fails, in order within each
// partition. A packed body that can be read is shown as JSON lines.
func Follow(ctx context.Context, h hub.Hub, o Options, yield func(*Line) error) error {
	ids, err := h.Partitions(ctx)
	if err != nil {
		return err
	}
	starts := make([]hub.Start, len(ids))
	for i, id := range ids {
		if starts[i] = o.From; o.Now {
			partition, err := h.Partition(ctx, id)
			if err != nil {
				return err
			}
			starts[i].Sequence = partition.Last.Sequence + 1
		}
	}
	decoder := codec.NewDecoder(new(codec.Shape), o.Format)
	for {
		found := false
		for i, id := range ids {
			events, err := h.Read(ctx, id, starts[i], 500)
			if err != nil {
				return err
			}
			for _, e := range events {
				line := &Line{id, e.Sequence, e.Enqueued.Std(), deadletter.Event{PartitionKey: e.PartitionKey, Properties: e.Properties}}
				line.SetBody(Readable(decoder, e.Body))
				if err := yield(line); err != nil {
					return err
				}
				found, starts[i].Sequence = true, e.Sequence+1
			}
		}
		if found {
			continue
		} else if o.Stop {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// Readable returns the events of a packed or binary body as JSON lines, and any
// other body as it is.
func Readable(decoder *codec.Decoder, body []byte) []byte {
	if utf8.Valid(body) {
		return body
	}
	events, err := decoder.Decode(body)
	if err != nil || len(events) == 0 {
		return body
	}
	var text []byte
	for _, slots := range events {
		text = append(slots[codec.WholeSlot].AppendJSON(text), '\n')
	}
	return text[:len(text)-1]
}
