package state

import (
	"slices"
	"sync"
)

// The newest entries stay in memory, up to both limits, since a merge or an
// outbox mostly reads what this process has just written.
const (
	cacheBytes   = 1 << 20
	cacheEntries = 64
)

// A cache is what this process knows of a journal. It is safe for concurrent use.
type cache struct {
	mu      sync.Mutex
	newest  *Entry   // without its sections; nil until one is known
	recent  []*Entry // consecutive, ending at the newest
	trimmed int64    // entries below it are known to be gone
}

func (c *cache) head() *Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newest
}

// entry returns entry n, or nil if it is not in memory.
func (c *cache) entry(n int64) *Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.recent) == 0 || n < c.recent[0].Number || n > c.newest.Number {
		return nil
	}
	return c.recent[n-c.recent[0].Number]
}

// jumpTo makes entry the head, where it need not follow the last.
func (c *cache) jumpTo(entry *Entry) {
	c.mu.Lock()
	c.recent = nil
	c.mu.Unlock()
	c.add(entry)
}

// add makes the entry after the head the head.
func (c *cache) add(entry *Entry) {
	head := *entry
	head.Sections = nil

	c.mu.Lock()
	defer c.mu.Unlock()
	c.newest = &head
	c.recent = append(c.recent, entry)
	size := 0
	for i, kept := range slices.Backward(c.recent) {
		size += kept.Size
		if size > cacheBytes || len(c.recent)-i > cacheEntries {
			c.recent = slices.Delete(c.recent, 0, i+1)
			return
		}
	}
}

// firstKept is the lowest entry above 0 that may still be in the store.
func (c *cache) firstKept() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(c.trimmed, 1)
}

func (c *cache) noteTrimmed(below int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trimmed = max(c.trimmed, below)
}
