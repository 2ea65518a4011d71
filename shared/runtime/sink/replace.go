package sink

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrConflict is a service's answer that a key is not as the request expected.
var ErrConflict = errors.New("another writer changed the same keys")

// A Version is what a service holds under one key.
type Version struct{ ETag, Stamp string }

// Versioned is a service that can write a key on condition of its ETag.
type Versioned interface {
	// Versions returns what is stored under the items' keys.
	Versions(ctx context.Context, items []Item) (map[string]Version, error)

	// Commit writes all the items or none, and returns [ErrConflict] unless each
	// keyed item's key has its version in stored, or is absent as it is there.
	Commit(ctx context.Context, items []Item, stored map[string]Version) error
}

// A Replacer writes keyed items so that none replaces a newer row, even if its
// writer is a former owner that comes late. The zero Replacer is ready.
type Replacer struct {
	// Most streams never repeat a key, and are best served by writing blind.
	// Others nearly always do.
	readFirst atomic.Bool
}

// Send makes one attempt at the items of one group.
func (r *Replacer) Send(ctx context.Context, service Versioned, items []Item) error {
	if !r.readFirst.Load() {
		if err := service.Commit(ctx, items, nil); !errors.Is(err, ErrConflict) {
			return err
		}
	}
	stored, err := service.Versions(ctx, items)
	if err != nil {
		return err
	}
	r.readFirst.Store(len(stored) > 0)
	var newer []Item
	var places []int
	for i, item := range items {
		if item.Key == "" || Replaces(item.Stamp, stored[item.Key].Stamp) {
			newer, places = append(newer, item), append(places, i)
		}
	}
	if len(newer) == 0 {
		return nil
	}
	err = service.Commit(ctx, newer, stored)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Item != Unknown {
		refusal.Item = places[refusal.Item]
	}
	if errors.Is(err, ErrConflict) {
		return &Throttle{Err: err}
	}
	return err
}
