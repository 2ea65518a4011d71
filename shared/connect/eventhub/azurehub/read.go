package azurehub

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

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

func (r *reader) close() { closeReader(r.client.Close) }

// Read implements [hub.Hub]. AMQP cannot say that there are no more events, so
// it first asks the hub for its last one.
func (h *Hub) Read(ctx context.Context, partition string, start stream.Start, limit int) ([]stream.Event, error) {
	p, err := h.Partition(ctx, partition)
	if err != nil {
		return nil, err
	}
	if p.Empty || limit <= 0 || !reaches(p.Last, start) {
		return nil, nil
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

// reaches reports whether a position is at or after start.
func reaches(at stream.Position, start stream.Start) bool {
	return at.Sequence >= start.Sequence && at.Enqueued >= start.Enqueued
}

// receive returns up to limit events from start on, and stops at the sequence number last.
func (r *reader) receive(ctx context.Context, start stream.Start, last int64, limit int) ([]stream.Event, error) {
	var events []stream.Event
	size := 0
	wanted := 1 // how many events are left is known only once the first has arrived
	for wanted > 0 && size < readBytes {
		wait, cancel := context.WithTimeout(ctx, receiveTimeout)
		received, err := r.client.ReceiveEvents(wait, wanted, nil)
		cancel()
		if err != nil {
			return nil, err
		}
		for _, data := range received {
			event := eventOf(data)
			r.last = event.Position
			if reaches(event.Position, start) {
				events = append(events, event)
				size += len(event.Body)
			}
		}
		left := int(last - r.last.Sequence)
		wanted = min(limit-len(events), left, receiveStep)
	}
	return events, nil
}

// takeReader returns the idle link if the read goes on where it stopped, or a new one.
func (h *Hub) takeReader(partition string, start stream.Start, p stream.Partition) (*reader, error) {
	if idle := h.takeIdle(partition); idle != nil {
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
	options := &azeventhubs.PartitionClientOptions{StartPosition: position}
	client, err := h.consumer.NewPartitionClient(partition, options)
	return &reader{client: client}, err
}

// takeIdle returns the partition's idle link, or nil if it has none or the link has expired.
func (h *Hub) takeIdle(partition string) *reader {
	h.mu.Lock()
	defer h.mu.Unlock()
	idle := h.readers[partition]
	delete(h.readers, partition)
	if idle == nil {
		return nil
	}
	stoppedInTime := idle.expiry.Stop()
	if !stoppedInTime {
		return nil
	}
	return idle
}

func (h *Hub) keepReader(partition string, r *reader) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.expiry = time.AfterFunc(readerIdle, r.close)
	h.readers[partition] = r
}
