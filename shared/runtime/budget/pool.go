package budget

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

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

// Taken returns the bytes that are in use.
func (p *Pool) Taken() int64 { return p.taken.Load() }

// Take waits for room, or until ctx ends. Work that is larger than the pool takes
// all of it, and so runs alone. The caller calls release once.
func (p *Pool) Take(ctx context.Context, bytes int64) (release func(), err error) {
	bytes = min(bytes, p.size)
	if err := p.room.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	p.taken.Add(bytes)
	return func() {
		p.taken.Add(-bytes)
		p.room.Release(bytes)
	}, nil
}
