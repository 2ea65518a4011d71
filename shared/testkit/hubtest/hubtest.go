// Package hubtest is the one test suite of every [hub.Hub].
package hubtest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/testenv"
)

// Run tests a hub of two or more partitions. It may hold events already, but no
// one else may send to it meanwhile.
func Run(t *testing.T, h hub.Hub) {
	s := suite{h}
	t.Run("events come back in order from any start", s.order)
	t.Run("a key keeps to one partition", s.keys)
	t.Run("a message that is too large stops its batch", s.tooLarge)
	t.Run("an unknown partition is not found", func(t *testing.T) {
		if _, err := h.Partition(t.Context(), "99"); !errors.Is(err, stream.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	})
}

type suite struct{ hub.Hub }

// ends returns where the next event of each partition will be.
func (s suite) ends(t *testing.T) map[string]stream.Start {
	ids, err := s.Partitions(t.Context())
	testenv.Must(t, err)
	ends := map[string]stream.Start{}
	for _, id := range ids {
		p, err := s.Partition(t.Context(), id)
		testenv.Must(t, err)
		ends[id] = stream.Start{Sequence: p.Last.Sequence + 1}
	}
	return ends
}

func (s suite) readAll(t *testing.T, partition string, start stream.Start) (all []stream.Event) {
	const limit = 700
	for {
		events, err := s.Read(t.Context(), partition, start, limit)
		testenv.Must(t, err)
		if len(events) > limit {
			t.Fatalf("read %d events, past the limit", len(events))
		}
		if len(events) == 0 {
			return all
		}
		all = append(all, events...)
		start.Sequence = events[len(events)-1].Sequence + 1
	}
}

func (s suite) order(t *testing.T) {
	start := s.ends(t)["1"]
	messages := make([]hub.Message, 1500)
	for i := range messages {
		messages[i] = hub.Message{Body: fmt.Appendf(nil, "\x00\xff%d", i), Properties: []byte(`{"n":9007199254740993}`)}
	}
	testenv.Must(t, s.Send(t.Context(), hub.Route{Partition: "1"}, messages[:1200]))
	time.Sleep(20 * time.Millisecond) // so that the second send gets a later time
	testenv.Must(t, s.Send(t.Context(), hub.Route{Partition: "1"}, messages[1200:]))

	events := s.readAll(t, "1", start)
	if len(events) != len(messages) {
		t.Fatalf("read %d events of %d", len(events), len(messages))
	}
	for i, e := range events {
		asSent := slices.Equal(e.Body, messages[i].Body) && slices.Equal(e.Properties, messages[i].Properties)
		inPlace := e.Sequence == start.Sequence+int64(i) && e.Offset != ""
		goesBack := i > 0 && e.Enqueued < events[i-1].Enqueued
		if !asSent || !inPlace || goesBack {
			t.Fatalf("event %d is %+v", i, e)
		}
	}
	p, err := s.Partition(t.Context(), "1")
	testenv.Must(t, err)
	if p.Empty || p.Last != events[1499].Position || p.First > start.Sequence {
		t.Errorf("the partition is %+v, and its last event is at %+v", p, events[1499].Position)
	}
	for from, want := range map[stream.Start]int{
		{Sequence: events[1001].Sequence}:                                  499,
		{Enqueued: events[1200].Enqueued}:                                  300,
		{Sequence: events[5].Sequence, Enqueued: events[1200].Enqueued}:    300,
		{Sequence: events[1400].Sequence, Enqueued: events[1200].Enqueued}: 100,
		{Enqueued: events[1499].Enqueued + value.TicksPerSecond}:           0,
	} {
		if got := len(s.readAll(t, "1", from)); got != want {
			t.Errorf("read %d events from %+v, want %d", got, from, want)
		}
	}
}

func (s suite) keys(t *testing.T) {
	const keys, each = 8, 5
	starts := s.ends(t)
	var senders sync.WaitGroup
	for key := range keys {
		senders.Go(func() {
			for n := range each {
				route := hub.Route{Key: fmt.Sprint("key ", key)}
				if err := s.Send(t.Context(), route, []hub.Message{{Body: []byte{byte(n)}}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	bodies := map[string][]byte{}
	for id, start := range starts {
		for _, e := range s.readAll(t, id, start) {
			place := e.PartitionKey + " in " + id
			bodies[place] = append(bodies[place], e.Body...)
		}
	}
	for place, got := range bodies {
		if !slices.Equal(got, []byte{0, 1, 2, 3, 4}) {
			t.Errorf("%s has %v", place, got)
		}
	}
	if len(bodies) != keys {
		t.Errorf("%d keys came back, want %d", len(bodies), keys)
	}
}

func (s suite) tooLarge(t *testing.T) {
	start := s.ends(t)["0"]
	messages := []hub.Message{{Body: []byte("small")}, {Body: make([]byte, hub.MaxEventBytes+1)}}
	err := s.Send(t.Context(), hub.Route{Partition: "0"}, messages)
	if sent := s.readAll(t, "0", start); !errors.Is(err, hub.ErrTooLarge) || len(sent) > 0 {
		t.Errorf("got %v, and %d events were sent", err, len(sent))
	}
}
