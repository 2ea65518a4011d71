package budget

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// smallParts is how many of the largest small works would fill a pool.
const smallParts = 256

// A Pool is a share of the budget that work waits for. Waiters are served in
// order, so a large one is not starved by small ones. It is safe for concurrent use.
//
// Work must take all that it needs of one pool at once: two that each held a part
// could wait for each other for ever.
type Pool struct {
	size  int64
	room  *semaphore.Weighted
	taken atomic.Int64
}

// NewPool returns a pool of some bytes.
func NewPool(size int64) *Pool { return &Pool{size: size, room: semaphore.NewWeighted(size)} }

// Size returns the bytes that the pool has in all.
func (p *Pool) Size() int64 { return p.size }

// Small returns the size up to which work is not counted, and so never waits. There
// is at most one such work for each partition, and a hung output must not hold it up.
func (p *Pool) Small() int64 { return p.size / smallParts }

// Taken returns the bytes that are in use.
func (p *Pool) Taken() int64 { return p.taken.Load() }

// Take waits for room, or until ctx ends. Work that is larger than the pool takes
// all of it, and so runs alone.
func (p *Pool) Take(ctx context.Context, bytes int64) (Grant, error) {
	if bytes <= p.Small() {
		return Grant{}, nil
	}
	bytes = min(bytes, p.size)
	if err := p.room.Acquire(ctx, bytes); err != nil {
		return Grant{}, err
	}
	p.taken.Add(bytes)
	return Grant{pool: p, bytes: bytes}, nil
}

// A Grant is room in a pool. The zero value is none. It serves one goroutine.
type Grant struct {
	pool  *Pool
	bytes int64
}

// Shrink gives back all but some bytes, for work that has turned out smaller.
func (g *Grant) Shrink(to int64) {
	if spare := g.bytes - to; spare > 0 {
		g.bytes = to
		g.pool.taken.Add(-spare)
		g.pool.room.Release(spare)
	}
}

// Release gives the room back.
func (g *Grant) Release() { g.Shrink(0) }
