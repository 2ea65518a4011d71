// Package budget shares one process's memory among the things that grow with its load.
//
// There is one figure, the garbage collector's soft limit. Requests in flight and
// rows on their way out each have a [Pool], and wait for room in it. Reference data
// and the merge's state have one share between them. What is left is the collector's
// room to work in. The budget counts what it is told, and measures nothing.
// Start at [Process].
package budget

import (
	"math"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// DefaultLimit leaves room for the Functions host on a 512 MB instance.
const DefaultLimit = 300 << 20

// The shares, in hundredths of the limit.
const (
	requestShare = 20
	rowShare     = 20
	growthShare  = 12
	stateShare   = 40 // reference data, and the merge's state
	mergeFloor   = 10 // of stateShare: the merge has this much, whatever references hold
)

// A Budget is the accounts of one limit. It is safe for concurrent use.
type Budget struct {
	Limit    int64
	Requests *Pool // the bodies of requests, and the events decoded from them
	Rows     *Pool // rows that are read from a queue, and what a sink makes of them

	// Growth is for what decompression and APPLY make of some bodies. LargeBody has room for
	// one body that they make very large. Both are seldom full, so they borrow the collector's room.
	Growth, LargeBody *Pool

	references atomic.Int64
	held       atomic.Int64 // by the merges that are whole
	shardTurn  *Pool
}

// New returns the budget of a limit in bytes.
func New(limit int64) *Budget {
	return &Budget{
		Limit:     limit,
		Requests:  NewPool(limit / 100 * requestShare),
		Rows:      NewPool(limit / 100 * rowShare),
		Growth:    NewPool(limit / 100 * growthShare),
		LargeBody: NewPool(1),
		shardTurn: NewPool(1),
	}
}

// Process returns this process's budget, whose limit is GOMEMLIMIT, or else [DefaultLimit].
var Process = sync.OnceValue(func() *Budget {
	limit := debug.SetMemoryLimit(-1) // a negative limit only reads the current one
	if limit == math.MaxInt64 {
		limit = DefaultLimit
	}
	return New(limit)
})

// LimitCollector makes the garbage collector keep to the process's budget. Every
// command that runs jobs calls it first.
func LimitCollector() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(Process().Limit)
	}
}

// MergeBytes returns how much state the merges of all jobs may hold between them.
// It changes as reference data is loaded and dropped.
func (b *Budget) MergeBytes() int64 {
	return max(b.share(stateShare)-b.references.Load(), b.share(mergeFloor))
}

// HoldReferences notes that reference data has grown by some bytes, or shrunk if they are negative.
func (b *Budget) HoldReferences(bytes int64) { b.references.Add(bytes) }

// ReferenceBytes returns how much reference data is held.
func (b *Budget) ReferenceBytes() int64 { return b.references.Load() }

// ReferencesFit reports whether reference data would leave the merge its least share, if it grew by some bytes.
func (b *Budget) ReferencesFit(more int64) bool {
	return b.references.Load()+more <= b.share(stateShare-mergeFloor)
}

func (b *Budget) share(hundredths int64) int64 { return b.Limit / 100 * hundredths }
