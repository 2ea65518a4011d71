package simulate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
)

var errInjected = errors.New("injected fault")

// A caller runs one call to a service. It may wait, and fail before or after.
type caller interface {
	call(kind string, do func() error) error
}

// calls counts calls by kind, and never fails.
type calls map[string]int

func (c calls) call(kind string, do func() error) error {
	c[kind]++
	return do()
}

// A remoteStore is the store as one instance reaches it.
type remoteStore struct {
	store.Store
	caller
	created func(name string, size int) (resent bool)
}

func (s remoteStore) Create(ctx context.Context, name string, data []byte) error {
	return s.call("create", func() error {
		err := s.Store.Create(ctx, name, data)
		if err == nil && s.created(name, len(data)) {
			return store.ErrExists // the SDK sent it again, and met its own object
		}
		return err
	})
}

func (s remoteStore) Get(ctx context.Context, name string) (data []byte, err error) {
	err = s.call("get", func() error {
		data, err = s.Store.Get(ctx, name)
		return err
	})
	return data, err
}

func (s remoteStore) CreateFrom(ctx context.Context, name string, write func(io.Writer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	return s.Create(ctx, name, data.Bytes())
}

func (s remoteStore) GetRange(ctx context.Context, name string, offset, length int64) (data []byte, err error) {
	err = s.call("get", func() error {
		data, err = s.Store.GetRange(ctx, name, offset, length)
		return err
	})
	return data, err
}

func (s remoteStore) List(ctx context.Context, prefix string) (names []string, err error) {
	err = s.call("list", func() error {
		names, err = s.Store.List(ctx, prefix)
		return err
	})
	return names, err
}

func (s remoteStore) Delete(ctx context.Context, name string) error {
	return s.call("delete", func() error { return s.Store.Delete(ctx, name) })
}

// A modelHub is a hub's partitions.
type modelHub struct {
	name        string
	partitions  []*partition
	incarnation int
	written     bool // by another job, and by nothing else
}

type partition struct {
	events     []stream.Event // since the hub was last made
	history    []stream.Event // ever sent
	checkpoint int
}

// A remoteHub is a hub as one instance reaches it.
type remoteHub struct {
	*modelHub
	caller
}

func (h remoteHub) Partitions(context.Context) (ids []string, err error) {
	err = h.call("hub", func() error {
		for i := range h.partitions {
			ids = append(ids, strconv.Itoa(i))
		}
		return nil
	})
	return ids, err
}

func (h remoteHub) with(id string, do func(events []stream.Event)) error {
	return h.call("hub", func() error {
		i, _ := strconv.Atoi(id)
		if i >= len(h.partitions) {
			return stream.ErrNotFound
		}
		do(h.partitions[i].events)
		return nil
	})
}

func (h remoteHub) Partition(_ context.Context, id string) (info stream.Partition, err error) {
	err = h.with(id, func(events []stream.Event) {
		info = stream.Partition{Empty: true, Last: stream.Position{Sequence: -1}}
		if len(events) > 0 {
			info = stream.Partition{Last: events[len(events)-1].Position}
		}
	})
	return info, err
}

func (h remoteHub) Read(_ context.Context, id string, start stream.Start, limit int) (found []stream.Event, err error) {
	err = h.with(id, func(events []stream.Event) {
		first := slices.IndexFunc(events, func(e stream.Event) bool {
			return e.Sequence >= start.Sequence && e.Enqueued >= start.Enqueued
		})
		if first >= 0 {
			found = events[first:min(len(events), first+min(limit, 7))] // short reads make a rebuild resume
		}
	})
	return found, err
}

func (remoteHub) Send(context.Context, hub.Route, []hub.Message) error {
	return errors.New("a pipeline never sends")
}
