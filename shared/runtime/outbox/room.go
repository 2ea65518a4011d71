package outbox

import (
	"cmp"
	"context"
	"fmt"

	"sluice/shared/runtime/budget"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
)

const (
	// maxWriteBytes and maxWriteRows bound one write, and so one file, for a 512 MB instance.
	maxWriteBytes = 64 << 20
	maxWriteRows  = 200_000

	// A row on its way out is in memory as it was read, and twice more while its sink encodes it.
	rowCopies = 3
	// rowCost is what the outbox and a sink keep for each row, besides its bytes.
	rowCost = 400
)

// writeLimits returns the most that one request or file of the queue holds.
func (q *queue) writeLimits() (rows, bytes int) {
	traits := q.flow.Traits
	bytes = q.instance.Tuning.PieceBytes
	if traits.Delivery == sink.Files {
		bytes = maxWriteBytes
	}
	return min(cmp.Or(traits.MaxRows, maxWriteRows), maxWriteRows), min(cmp.Or(traits.MaxBytes, bytes), maxWriteBytes)
}

// memoryNeeded estimates what the queue's next write takes, with the entry that it is read from.
func (q *queue) memoryNeeded(head *state.Entry) int64 {
	stored := head.Queues[q.flow.Queue]
	waitsForFile := q.flow.Traits.Delivery == sink.Files && !hasRecordedFile(stored) && !q.fileMayClose(head)
	if stored.Pending() == 0 || waitsForFile {
		return 0
	}
	maxRows, maxBytes := q.writeLimits()
	rowBytes := stored.PendingBytes()/stored.Pending() + 1
	rows := min(stored.Pending(), int64(maxRows), int64(maxBytes)/rowBytes+1)
	entries := max(stored.LastEntry-stored.Delivered.Entry+1, 1)
	entryBytes := min(stored.PendingBytes()/entries, int64(q.instance.Tuning.PieceBytes))
	return rows*(rowCopies*rowBytes+rowCost) + entryBytes
}

// takeRoom waits until the budget has some bytes for a queue's rows. All the lanes of
// one output share half of the pool, so an output that hangs leaves room for the others.
func (s *Set) takeRoom(ctx context.Context, queue string, bytes int64) (release func(), err error) {
	pool := s.Instance.Budget.Rows
	if bytes <= pool.Small() {
		return func() {}, nil
	}
	half, _ := s.halves.LoadOrStore(queue, budget.NewPool(pool.Size()/2))
	own, err := half.(*budget.Pool).Take(ctx, bytes)
	if err != nil {
		return nil, fmt.Errorf("wait for the output's other writes to free memory: %w", err)
	}
	shared, err := pool.Take(ctx, bytes)
	if err != nil {
		own.Release()
		return nil, fmt.Errorf("wait for other outputs to free memory: %w", err)
	}
	return func() {
		shared.Release()
		own.Release()
	}, nil
}
