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

	// Commit writes all the items or none. It returns [ErrConflict] if a keyed item's key is not
	// as stored says: it has another version, or it exists though stored does not list it.
	Commit(ctx context.Context, items []Item, stored map[string]Version) error
}

// A Replacer writes keyed items so that none replaces a newer row, even if its
// writer is a former owner that comes late. The zero Replacer is ready.
type Replacer struct {
	// readFirst says that the last request found some of its keys stored. Most streams never repeat
	// a key, and need no read before a write. The others nearly always repeat them.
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
	var places []int // of newer's items, in items
	for i, item := range items {
		if item.Key == "" || Replaces(item.Stamp, stored[item.Key].Stamp) {
			newer = append(newer, item)
			places = append(places, i)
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
