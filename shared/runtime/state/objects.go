package state

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sluice/shared/runtime/store"
)

// objects is the entries and fences of one journal, as the store names them.
type objects struct {
	store  store.Store
	prefix string
}

func (o objects) entryName(n int64) string { return fmt.Sprintf("%s%016d", o.prefix, n) }

// create returns store.ErrExists if the entry's number is taken.
func (o objects) create(ctx context.Context, entry *Entry) error {
	data, err := entry.encode()
	if err != nil {
		return err
	}
	if err := o.store.Create(ctx, o.entryName(entry.Number), data); err != nil {
		return fmt.Errorf("create %s: %w", o.entryName(entry.Number), err)
	}
	return nil
}

// get returns entry n, which is not to be trusted until its fence is checked.
func (o objects) get(ctx context.Context, n int64) (*Entry, error) {
	data, err := o.store.Get(ctx, o.entryName(n))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", o.entryName(n), err)
	}
	return o.decode(n, data)
}

func (o objects) decode(n int64, data []byte) (*Entry, error) {
	entry, err := decodeEntry(data)
	if err == nil && entry.Number != n {
		err = fmt.Errorf("it holds entry %d: %w", entry.Number, ErrDamaged)
	}
	if err != nil {
		return nil, fmt.Errorf("state object %s: %w", o.entryName(n), err)
	}
	return entry, nil
}

// getFenced returns entry n, or ErrTrimmed if it or its fence is gone.
func (o objects) getFenced(ctx context.Context, n int64) (*Entry, error) {
	entry, err := o.get(ctx, n)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%s: %w", o.entryName(n), ErrTrimmed)
	}
	if err != nil {
		return nil, err
	}
	return entry, o.checkFence(ctx, entry.Fence)
}

func (o objects) createFence(ctx context.Context, fence string) error {
	err := o.store.Create(ctx, o.prefix+fence, nil)
	if err != nil && !errors.Is(err, store.ErrExists) {
		return fmt.Errorf("create a fence in %s: %w", o.prefix, err)
	}
	return nil
}

// checkFence returns ErrTrimmed unless the fence is still there. It is never cached.
func (o objects) checkFence(ctx context.Context, fence string) error {
	if fence == "" {
		return nil // entry 0 has none
	}
	_, err := o.store.Get(ctx, o.prefix+fence)
	if errors.Is(err, store.ErrNotFound) {
		return ErrTrimmed
	}
	return err
}

// A listed is an entry or a fence in a listing.
type listed struct {
	name   string
	number int64 // of a fence: the first entry of its block
}

func (o objects) list(ctx context.Context) (entries, fences []listed, err error) {
	names, err := o.store.List(ctx, o.prefix)
	if err != nil {
		return nil, nil, fmt.Errorf("list %s: %w", o.prefix, err)
	}
	for _, name := range names {
		digits, _, isFence := strings.Cut(strings.TrimPrefix(name, o.prefix), ".")
		number, err := strconv.ParseInt(digits, 10, 64)
		switch {
		case err != nil:
			continue // someone else put it there
		case isFence:
			fences = append(fences, listed{name, number})
		default:
			entries = append(entries, listed{name, number})
		}
	}
	return entries, fences, nil
}

// namesBelow returns the names of the objects below a number, apart from entry 0.
func namesBelow(objects []listed, number int64) (names []string) {
	for _, object := range objects {
		if object.number > 0 && object.number < number {
			names = append(names, object.name)
		}
	}
	return names
}
