package stagetest

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
)

// A Hub is a [stream.Source] in memory. It is safe for concurrent use.
type Hub struct {
	// Step is how far apart the sequence numbers are.
	Step int64

	mu         sync.Mutex
	partitions [][]stream.Event
	keptFrom   value.Time
}

// NewHub returns a hub with empty partitions.
func NewHub(partitions int) *Hub {
	return &Hub{Step: 1, partitions: make([][]stream.Event, partitions)}
}

// Add appends events to a partition, and returns them.
func (h *Hub) Add(partition int, enqueued value.Time, bodies ...string) (added []stream.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, body := range bodies {
		sequence := h.Step * int64(len(h.partitions[partition]))
		e := stream.Event{Position: stream.Position{Sequence: sequence, Enqueued: enqueued}, Body: []byte(body)}
		h.partitions[partition] = append(h.partitions[partition], e)
		added = append(added, e)
	}
	return added
}

// Expire drops the events that arrived before a time.
func (h *Hub) Expire(before time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.keptFrom = value.TimeOf(before)
}

// Partitions implements [stream.Source].
func (h *Hub) Partitions(context.Context) (ids []string, _ error) {
	for i := range len(h.partitions) {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids, nil
}

// events returns those that a partition still holds, and the position of the last that it ever had.
func (h *Hub) events(partition string) (kept []stream.Event, last stream.Position, _ error) {
	last.Sequence = -1
	h.mu.Lock()
	defer h.mu.Unlock()
	i, err := strconv.Atoi(partition)
	if err != nil || i >= len(h.partitions) {
		return nil, last, stream.ErrNotFound
	}
	for _, e := range h.partitions[i] {
		last = e.Position
		if e.Enqueued >= h.keptFrom {
			kept = append(kept, e)
		}
	}
	return kept, last, nil
}

// Partition implements [stream.Source].
func (h *Hub) Partition(_ context.Context, id string) (stream.Partition, error) {
	events, last, err := h.events(id)
	if len(events) == 0 {
		return stream.Partition{Empty: true, First: last.Sequence + 1, Last: last}, err
	}
	return stream.Partition{First: events[0].Sequence, Last: last}, nil
}

// Read implements [stream.Source].
func (h *Hub) Read(_ context.Context, id string, start stream.Start, limit int) ([]stream.Event, error) {
	events, _, err := h.events(id)
	events = slices.DeleteFunc(events, func(e stream.Event) bool {
		return e.Sequence < start.Sequence || e.Enqueued < start.Enqueued
	})
	return events[:min(limit, len(events))], err
}

// A Sink keeps what it is given. An idempotent one drops a row whose origin it
// has had. It is safe for concurrent use.
type Sink struct {
	sink.Sink // for the methods that no stage calls
	Is        sink.Traits
	// Before, unless it is nil, can delay a write or fail it.
	Before func(ctx context.Context) error
	// After, unless it is nil, can fail a write that has made its dead letters.
	After func() error
	// Refuses, unless it is empty, is text that no row may hold.
	Refuses string

	mu      sync.Mutex
	writes  [][]string
	origins map[sink.Origin]bool
}

// Idempotent returns a sink that drops repeats.
func Idempotent() *Sink { return &Sink{} }

// Cursor returns a sink that cannot drop repeats.
func Cursor() *Sink { return &Sink{Is: sink.Traits{Delivery: sink.Cursor}} }

// Files returns a sink that takes a file for each window of arrival times.
func Files(window time.Duration) *Sink {
	return &Sink{Is: sink.Traits{Delivery: sink.Files, Window: window}}
}

// Traits implements [sink.Sink].
func (s *Sink) Traits() sink.Traits { return s.Is }

// Write implements [sink.Sink].
func (s *Sink) Write(ctx context.Context, batch *sink.Batch) error {
	if s.Before != nil {
		if err := s.Before(ctx); err != nil {
			return err
		}
	}
	var rejections []sink.Rejection
	var taken []sink.Row
	for i, row := range batch.Rows {
		if s.Refuses != "" && strings.Contains(string(row.Data), s.Refuses) {
			rejections = append(rejections, sink.Rejection{Index: i, Reason: "it holds " + s.Refuses})
		} else {
			taken = append(taken, row)
		}
	}
	if err := batch.Report(ctx, rejections); err != nil {
		return err
	}
	if s.After != nil {
		if err := s.After(); err != nil {
			return err
		}
	}
	s.keep(taken)
	return nil
}

func (s *Sink) keep(rows []sink.Row) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.origins == nil {
		s.origins = map[sink.Origin]bool{}
	}
	var write []string
	for _, row := range rows {
		if s.Is.Delivery != sink.Idempotent || !s.origins[row.Origin] {
			write = append(write, string(row.Data))
		}
		s.origins[row.Origin] = true
	}
	s.writes = append(s.writes, write)
}

// Writes returns the rows of each write.
func (s *Sink) Writes() [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// Rows returns every row, in the order written.
func (s *Sink) Rows() []string { return slices.Concat(s.Writes()...) }

// Want fails the test unless the sink holds exactly these rows, in this order.
func (s *Sink) Want(t *testing.T, rows ...string) {
	t.Helper()
	if got := s.Rows(); !slices.Equal(got, rows) {
		t.Errorf("the sink has %q, want %q", got, rows)
	}
}

// A HangingStore is a store whose calls can be made to wait until their context ends.
type HangingStore struct {
	store.Store
	Hangs   atomic.Bool
	Waiting atomic.Int64 // the calls that hang now
}

func (s *HangingStore) wait(ctx context.Context) error {
	if !s.Hangs.Load() {
		return nil
	}
	s.Waiting.Add(1)
	defer s.Waiting.Add(-1)
	<-ctx.Done()
	return ctx.Err()
}

// Get implements [store.Store].
func (s *HangingStore) Get(ctx context.Context, name string) ([]byte, error) {
	if err := s.wait(ctx); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, name)
}

// Create implements [store.Store].
func (s *HangingStore) Create(ctx context.Context, name string, data []byte) error {
	if err := s.wait(ctx); err != nil {
		return err
	}
	return s.Store.Create(ctx, name, data)
}
