// Package hubsink sends rows to an event hub, real or embedded, so that one
// job can feed another.
package hubsink

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// maxBytes leaves room in a send for the key and AMQP's framing.
const maxBytes = hub.MaxEventBytes - 2048

// Config describes one output.
type Config struct {
	Output          string // "job/output"
	PartitionKey    string
	PropertyColumns []string
	RowsPerMessage  int
	Selected        sink.Selection
}

type transport struct {
	hub            hub.Hub
	rowsPerMessage int
}

// New returns the sink of one output. It is a [sink.Reader].
func New(h hub.Hub, c Config) sink.Sink {
	t := &transport{h, max(c.RowsPerMessage, 1)}
	format := sink.MessageFormat{PartitionKey: c.PartitionKey, PropertyColumns: c.PropertyColumns, MaxBytes: maxBytes}
	return struct {
		sink.Sink
		sink.Reader
	}{sink.NewSender(sink.Service{
		Output: c.Output, Fault: format.Admit(c.Selected), Encode: format.Encode,
		Traits: sink.Traits{Delivery: sink.Cursor, MaxRows: 2000, MaxBytes: 750_000},
	}, t), t}
}

func (*transport) Limits() sink.Limits {
	return sink.Limits{Bytes: maxBytes, Overhead: 128, Parallel: 32}
}

func (t *transport) Check(ctx context.Context) error {
	_, err := t.hub.Partitions(ctx)
	return classify(err)
}

func (t *transport) Send(ctx context.Context, items []sink.Item) error {
	messages := make([]hub.Message, 0, len(items)/t.rowsPerMessage+1)
	for rows := range slices.Chunk(items, t.rowsPerMessage) {
		body, properties := slices.Clip(rows[0].Data), rows[0].Properties
		for _, row := range rows[1:] {
			body = append(append(body, '\n'), row.Data...)
		}
		if properties == nil {
			properties = []byte("{}")
		}
		messages = append(messages, hub.Message{Body: body, Properties: sink.AppendWith(nil, properties, sink.RowIDColumn, rows[0].ID)})
	}
	return classify(t.hub.Send(ctx, hub.Route{Key: items[0].Group}, messages))
}

func classify(err error) error {
	switch {
	case errors.Is(err, hub.ErrTooLarge):
		return &sink.Refusal{Item: sink.Unknown, Reason: err.Error()}
	case errors.Is(err, stream.ErrNotFound), errors.Is(err, hub.ErrDenied):
		return sink.Setupf("%w", err)
	}
	return err
}

// Read yields each line of each event that the hub still holds.
func (t *transport) Read(ctx context.Context, yield func(row []byte) error) error {
	partitions, err := t.hub.Partitions(ctx)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		for start := (stream.Start{}); ; {
			events, err := t.hub.Read(ctx, partition, start, 1000)
			if err != nil {
				return err
			}
			if len(events) == 0 {
				break
			}
			for _, event := range events {
				for line := range bytes.Lines(event.Body) {
					if err := yield(bytes.TrimSpace(line)); err != nil {
						return err
					}
				}
				start.Sequence = event.Sequence + 1
			}
		}
	}
	return nil
}
