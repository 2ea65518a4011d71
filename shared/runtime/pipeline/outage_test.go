package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/stagetest"
)

var errDown = errors.New("the store is down")

// A failingStore cannot read the objects whose names hold some text.
type failingStore struct {
	store.Store
	text string
}

func (s *failingStore) fails(name string) bool { return s.text != "" && strings.Contains(name, s.text) }

func (s *failingStore) Get(ctx context.Context, name string) ([]byte, error) {
	if s.fails(name) {
		return nil, errDown
	}
	return s.Store.Get(ctx, name)
}

func (s *failingStore) List(ctx context.Context, prefix string) ([]string, error) {
	if s.fails(prefix) {
		return nil, errDown
	}
	return s.Store.List(ctx, prefix)
}

func process(t *testing.T, p *pipeline.Pipeline, events []stream.Event) error {
	defer synctest.Wait()
	return p.Process(t.Context(), 0, &stream.Batch{Partition: "0", Events: events})
}

// The commits hold the name of an input's marks, its lane how far it was read, and the letters what must not land.
func TestANewOwnerOfADirectOutputWaitsForTheStore(t *testing.T) {
	for _, unreadable := range []string{"/commits", "/lanes", "/deadletters"} {
		synctest.Test(t, func(t *testing.T) {
			table := stagetest.Idempotent()
			table.Refuses = "2"
			r := stagetest.New(t, "SELECT v INTO a FROM i", table)
			failing := &failingStore{Store: r.Store}
			r.Store = failing
			events := r.Send(0, `{"v":1}`, `{"v":2}`, `{"v":3}`, `{"v":4}`)
			first := start(t, r)
			r.Must(process(t, first, events[:1]))
			r.Must(process(t, first, events[1:2])) // no heartbeat records this one

			table.Refuses = ""
			failing.text = unreadable
			second := start(t, r)
			if err := process(t, second, events[3:]); !errors.Is(err, errDown) {
				t.Errorf("without %s: got %v", unreadable, err)
			}
			failing.text = ""
			r.Must(process(t, second, events[3:]))
			table.Want(t, `{"v":1}`, `{"v":3}`, `{"v":4}`)
		})
	}
}
