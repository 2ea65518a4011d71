package azurehub

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

const (
	// receiveTimeout bounds the wait for events that the hub says it has.
	receiveTimeout = 30 * time.Second
	// readerIdle is how long a link is kept for the next Read. A consumer
	// group allows only five on a partition.
	readerIdle = 10 * time.Second
	// A Read ends at readBytes, which it checks after each step.
	readBytes   = 16 << 20
	receiveStep = 100
)

// A reader is a link to one partition.
type reader struct {
	client *azeventhubs.PartitionClient
	last   stream.Position // of the last event that it received
	expiry *time.Timer
}

func (r *reader) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = r.client.Close(ctx) // nothing is lost with a link that only reads
}

// Read implements [hub.Hub]. AMQP cannot say that there are no more events, so
// it first asks the hub for its last one.
func (h *Hub) Read(ctx context.Context, partition string, start stream.Start, limit int) ([]stream.Event, error) {
	p, err := h.Partition(ctx, partition)
	if err != nil || p.Empty || limit <= 0 || p.Last.Sequence < start.Sequence || p.Last.Enqueued < start.Enqueued {
		return nil, err
	}
	r, err := h.takeReader(partition, start, p)
	if err != nil {
		return nil, h.explain(err)
	}
	events, err := r.receive(ctx, start, p.Last.Sequence, limit)
	if err != nil {
		r.close()
		return nil, h.explain(err)
	}
	h.keepReader(partition, r)
	return events, nil
}

func (r *reader) receive(ctx context.Context, start stream.Start, last int64, limit int) (events []stream.Event, _ error) {
	// How many events are left is known only once the first has arrived.
	for size, step := 0, 1; step > 0 && size < readBytes; step = min(limit-len(events), int(last-r.last.Sequence), receiveStep) {
		wait, cancel := context.WithTimeout(ctx, receiveTimeout)
		received, err := r.client.ReceiveEvents(wait, step, nil)
		cancel()
		if err != nil {
			return nil, err
		}
		for _, data := range received {
			event := EventOf(data)
			r.last = event.Position
			if event.Sequence >= start.Sequence && event.Enqueued >= start.Enqueued {
				events, size = append(events, event), size+len(event.Body)
			}
		}
	}
	return events, nil
}

// takeReader returns the idle link if the read goes on where it stopped, or a new one.
func (h *Hub) takeReader(partition string, start stream.Start, p stream.Partition) (*reader, error) {
	h.mu.Lock()
	idle := h.readers[partition]
	delete(h.readers, partition)
	h.mu.Unlock()
	if idle != nil && idle.expiry.Stop() {
		if idle.last.Sequence+1 == start.Sequence {
			return idle, nil
		}
		idle.close()
	}
	position := azeventhubs.StartPosition{Earliest: new(true)}
	switch {
	case start.Sequence > p.First:
		position = azeventhubs.StartPosition{SequenceNumber: &start.Sequence, Inclusive: true}
	case start.Enqueued > 0:
		position = azeventhubs.StartPosition{EnqueuedTime: new(start.Enqueued.Std()), Inclusive: true}
	}
	client, err := h.consumer.NewPartitionClient(partition, &azeventhubs.PartitionClientOptions{StartPosition: position})
	return &reader{client: client}, err
}

func (h *Hub) keepReader(partition string, r *reader) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.expiry = time.AfterFunc(readerIdle, r.close)
	h.readers[partition] = r
}

// EventOf returns an event that the SDK received.
func EventOf(data *azeventhubs.ReceivedEventData) stream.Event {
	event := stream.Event{Position: stream.Position{Sequence: data.SequenceNumber}, Body: data.Body, Offset: data.Offset}
	if data.EnqueuedTime != nil {
		event.Enqueued = value.TimeOf(*data.EnqueuedTime)
	}
	if data.PartitionKey != nil {
		event.PartitionKey = *data.PartitionKey
	}
	// The SDK fills Body only for a message with exactly one data section.
	if raw := data.RawAMQPMessage; raw != nil && event.Body == nil {
		for _, section := range raw.Body.Data {
			event.Body = append(event.Body, section...)
		}
		switch body := raw.Body.Value.(type) {
		case string:
			event.Body = []byte(body)
		case []byte:
			event.Body = body
		}
	}
	system := map[string]any{}
	maps.Copy(system, data.SystemProperties)
	if data.MessageID != nil {
		system["message-id"] = *data.MessageID
	}
	if data.CorrelationID != nil {
		system["correlation-id"] = data.CorrelationID
	}
	if data.ContentType != nil {
		system["content-type"] = *data.ContentType
	}
	event.Properties, event.System = objectOf(data.Properties), objectOf(system)
	return event
}

// objectOf returns AMQP properties as a JSON object. What JSON has no form for becomes text.
func objectOf(properties map[string]any) []byte {
	if len(properties) == 0 {
		return nil
	}
	fields := make(map[string]json.RawMessage, len(properties))
	for name, property := range properties {
		if id, ok := property.(fmt.Stringer); ok {
			if _, isTime := property.(time.Time); !isTime {
				property = id.String()
			}
		}
		text, err := json.Marshal(property)
		if err != nil {
			text = value.AppendQuoted(nil, fmt.Sprint(property))
		}
		fields[name] = text
	}
	object, _ := json.Marshal(fields) // each field is valid JSON
	return object
}
