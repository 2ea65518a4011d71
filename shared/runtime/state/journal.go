// Package state keeps a job's progress in an object store that several
// instances share.
//
// Each lane, and each job's merge, is a [Chain] of numbered entries. Creating
// the next number is the only way to change anything, so of two writers one
// loses and sees what the other did. The package knows nothing of queries or
// sinks. Start at [Chain.Update].
package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"sluice/shared/runtime/store"
)

const (
	maxWalk      = 8 // further behind than this, a listing is cheaper than gets
	cacheBytes   = 1 << 20
	cacheEntries = 64
)

var (
	// ErrTrimmed says that an entry was deleted: the caller's view is old.
	ErrTrimmed = errors.New("entry was deleted")
	// ErrUnchanged is what a change returns to write nothing.
	ErrUnchanged = errors.New("nothing to record")
)

// A Chain is a sequence of entries, each holding the whole [Header]. It is
// safe for concurrent use.
//
// Old entries are deleted, and a stalled writer can then create a deleted
// number again: its create succeeds, but nobody will read it. So every entry
// names a guard, an empty object with a random name that is made once, before
// its block, and deleted before anything in its block. Nothing created or read
// is trusted until a later get finds its guard. Entry 0 is never deleted, so
// its absence means an empty chain.
type Journal struct {
	store     store.Store
	prefix    string
	blockSize int64

	mu      sync.Mutex
	head    *Entry   // without its sections; nil until one is known
	recent  []*Entry // consecutive, ending at the head
	trimmed int64    // entries below it are known to be gone
}

// NewChain touches nothing. A block of entries shares a guard and is deleted
// together; every user of a chain gives the same block size.
func NewJournal(s store.Store, prefix string, blockSize int) *Journal {
	return &Journal{store: s, prefix: prefix + "/", blockSize: int64(blockSize)}
}

// Head returns the newest entry known to this process, without its sections.
// The caller must not change it.
func (c *Journal) Head() *Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.head == nil {
		return &Entry{}
	}
	return c.head
}

// Load is Refresh, unless a head is known already.
func (c *Journal) Load(ctx context.Context) (*Entry, error) {
	if head := c.Head(); head.NextFence != "" {
		return head, nil
	}
	return c.Refresh(ctx)
}

// Refresh returns a head that was the newest at some time during the call.
func (c *Journal) Refresh(ctx context.Context) (*Entry, error) {
	c.mu.Lock()
	err := c.refresh(ctx)
	c.mu.Unlock()
	return c.Head(), err
}

func (c *Journal) refresh(ctx context.Context) error {
	if c.head == nil {
		if _, err := c.store.Get(ctx, c.entryName(0)); errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return c.reload(ctx)
	}
	var found []*Entry
	for len(found) < maxWalk {
		entry, err := c.get(ctx, c.head.Number+int64(len(found))+1)
		if err == nil {
			found = append(found, entry)
			continue
		}
		if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		// Guards go in order, so the first one speaks for the whole walk.
		if err := c.confirm(ctx, c.head.NextFence); errors.Is(err, ErrTrimmed) {
			break
		} else if err != nil {
			return err
		}
		for _, entry := range found {
			c.advance(entry)
		}
		return nil
	}
	return c.reload(ctx)
}

// reload finds the head from a listing. The newest entry is never deleted, and
// one that was created again lies below it.
func (c *Journal) reload(ctx context.Context) error {
	for last := int64(-1); ; {
		entries, _, err := c.list(ctx)
		if err != nil || len(entries) == 0 {
			return err
		}
		newest := entries[len(entries)-1].number
		entry, err := c.fetch(ctx, newest)
		if errors.Is(err, ErrTrimmed) {
			if newest == last {
				return fmt.Errorf("state object %s: its guard is missing: %w", c.entryName(newest), ErrDamaged)
			}
			last = newest
			continue
		}
		if err != nil {
			return err
		}
		if len(entries) > 1 {
			c.trimmed = max(c.trimmed, entries[1].number)
		}
		c.recent = nil
		c.advance(entry)
		return nil
	}
}

// Read returns entry n with its sections, or ErrTrimmed. n must not be above
// the head. The caller must not change the entry.
func (c *Journal) Read(ctx context.Context, n int64) (*Entry, error) {
	c.mu.Lock()
	recent := c.recent
	c.mu.Unlock()
	if len(recent) > 0 {
		if i := n - recent[0].Number; i >= 0 && i < int64(len(recent)) {
			return recent[i], nil
		}
	}
	return c.fetch(ctx, n)
}

// Update appends the entry that change makes of a copy of the head. If another
// writer got there first, it calls change again on the new head. That writer
// may be this very call, whose acknowledgement was lost, so change must
// recognise its own work. An error from change ends the call, and ErrUnchanged
// counts as success.
func (c *Journal) Update(ctx context.Context, change func(next *Entry) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.head == nil {
		if err := c.refresh(ctx); err != nil {
			return err
		}
	}
	for {
		next := &Entry{}
		if c.head != nil {
			next.Number, next.Header = c.head.Number+1, c.head.clone()
			if err := change(next); errors.Is(err, ErrUnchanged) {
				return nil
			} else if err != nil {
				return err
			}
		}
		switch err := c.create(ctx, next); {
		case err == nil && next.Number > 0:
			return nil
		case err == nil:
		case errors.Is(err, store.ErrExists), errors.Is(err, ErrTrimmed):
			if err := c.refresh(ctx); err != nil {
				return err
			}
		default:
			return err
		}
	}
}

func (c *Journal) create(ctx context.Context, next *Entry) error {
	if c.head != nil {
		next.Fence, next.NextFence = c.head.NextFence, c.head.NextFence
	}
	if next.Number%c.blockSize == 0 {
		next.NextFence = fmt.Sprintf("%016d.%s", next.Number+1, rand.Text())
		if err := c.store.Create(ctx, c.prefix+next.NextFence, nil); err != nil && !errors.Is(err, store.ErrExists) {
			return fmt.Errorf("create a guard in %s: %w", c.prefix, err)
		}
	}
	data, err := next.encode()
	if err != nil {
		return err
	}
	if err := c.store.Create(ctx, c.entryName(next.Number), data); err != nil {
		return fmt.Errorf("create %s: %w", c.entryName(next.Number), err)
	}
	if err := c.confirm(ctx, next.Fence); err != nil {
		return err
	}
	c.advance(next)
	return nil
}

// Trim deletes the whole blocks at or below entry n. It keeps the head.
func (c *Journal) Trim(ctx context.Context, n int64) error {
	keep := max(0, min(n, c.Head().Number-1))/c.blockSize*c.blockSize + 1
	c.mu.Lock()
	done := keep <= max(c.trimmed, 1)
	c.mu.Unlock()
	if done {
		return nil
	}
	entries, guards, err := c.list(ctx)
	if err != nil {
		return err
	}
	var old []string
	for _, object := range append(guards, entries...) {
		if object.number > 0 && object.number < keep {
			old = append(old, object.name)
		}
	}
	if err := store.DeleteInOrder(ctx, c.store, old); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trimmed = max(c.trimmed, keep)
	return nil
}

func (c *Journal) advance(entry *Entry) {
	head := *entry
	head.Sections = nil
	c.head = &head
	c.recent = append(c.recent, entry)
	size := 0
	for i := len(c.recent) - 1; i >= 0; i-- {
		size += c.recent[i].Size
		if size > cacheBytes || len(c.recent)-i > cacheEntries {
			// A copy, so that the old array lets go of what was dropped.
			c.recent = append([]*Entry(nil), c.recent[i+1:]...)
			return
		}
	}
}

func (c *Journal) fetch(ctx context.Context, n int64) (*Entry, error) {
	entry, err := c.get(ctx, n)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%s: %w", c.entryName(n), ErrTrimmed)
	}
	if err != nil {
		return nil, err
	}
	return entry, c.confirm(ctx, entry.Fence)
}

func (c *Journal) get(ctx context.Context, n int64) (*Entry, error) {
	data, err := c.store.Get(ctx, c.entryName(n))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", c.entryName(n), err)
	}
	entry, err := decodeEntry(data)
	if err == nil && entry.Number != n {
		err = fmt.Errorf("it holds entry %d: %w", entry.Number, ErrDamaged)
	}
	if err != nil {
		return nil, fmt.Errorf("state object %s: %w", c.entryName(n), err)
	}
	return entry, nil
}

// confirm returns ErrTrimmed unless the guard is still there. It is never cached.
func (c *Journal) confirm(ctx context.Context, guard string) error {
	if guard == "" {
		return nil
	}
	_, err := c.store.Get(ctx, c.prefix+guard)
	if errors.Is(err, store.ErrNotFound) {
		return ErrTrimmed
	}
	return err
}

type listed struct {
	name   string
	number int64 // of a guard: the first entry that it guards
}

func (c *Journal) list(ctx context.Context) (entries, guards []listed, err error) {
	names, err := c.store.List(ctx, c.prefix)
	if err != nil {
		return nil, nil, fmt.Errorf("list %s: %w", c.prefix, err)
	}
	for _, name := range names {
		digits, _, isGuard := strings.Cut(strings.TrimPrefix(name, c.prefix), ".")
		number, err := strconv.ParseInt(digits, 10, 64)
		switch {
		case err != nil: // not ours
		case isGuard:
			guards = append(guards, listed{name, number})
		default:
			entries = append(entries, listed{name, number})
		}
	}
	return entries, guards, nil
}

func (c *Journal) entryName(n int64) string { return fmt.Sprintf("%s%016d", c.prefix, n) }
