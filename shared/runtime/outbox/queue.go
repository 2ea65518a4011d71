package outbox

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"sluice/shared/query/value"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// A queue is this process's work on one output's rows in one journal.
type queue struct {
	*Outbox
	flow     *flow.Flow
	instance *instance.Instance

	task    instance.Task
	retryAt atomic.Int64 // a value.Time

	// turn admits one request at a time. It is let go between requests, so a
	// caller that needs only a few rows delivered does not wait for all.
	turn    *semaphore.Weighted
	reader  *state.QueueReader // of the caller whose turn it is
	earlier instance.EarlierLetters
	tried   bool
}

func newQueue(o *Outbox, f *flow.Flow) *queue {
	return &queue{Outbox: o, flow: f, instance: o.set.Instance, turn: semaphore.NewWeighted(1)}
}

func (q *queue) stored() state.Queue { return q.journal.Head().Queues[q.flow.Queue] }

func (q *queue) resting() bool { return q.instance.Now() < value.Time(q.retryAt.Load()) }

func (q *queue) deliverUnlessResting(ctx context.Context) error {
	if q.resting() {
		return nil
	}
	err := q.deliverAll(ctx)
	if err != nil {
		q.instance.Log.Warn("rows are stored, and their delivery is delayed", "error", err)
	}
	return err
}

// deliverAll delivers the rows that were queued when it began.
func (q *queue) deliverAll(ctx context.Context) error {
	end := q.stored().Rows
	return q.deliverWhile(ctx, func(stored state.Queue) bool { return stored.Delivered.Rows < end })
}

// deliverWhile makes requests while the queue passes a test and has rows that
// are ready. It tells the status how that went.
func (q *queue) deliverWhile(ctx context.Context, needed func(state.Queue) bool) error {
	var err error
	for more := true; more && err == nil; {
		more, err = q.deliverStretch(ctx, needed)
	}
	if err != nil {
		q.retryAt.Store(int64(q.instance.Now().Add(q.instance.Tuning.RetryAfter)))
	}
	return q.instance.Report(ctx, state.NewTopic(state.TopicOutput, q.flow.Name), err)
}

// deliverStretch makes some requests with one grant of memory, and reports whether more may follow.
// It keeps its entry between them, so that a large one is not fetched for each small request.
//
// The room is taken before the turn. A caller that waited for room in its turn could
// wait for ever on one that has the room and wants the turn.
func (q *queue) deliverStretch(ctx context.Context, needed func(state.Queue) bool) (more bool, err error) {
	granted := q.memoryNeeded(q.journal.Head())
	release, err := q.set.takeRoom(ctx, q.flow.Queue, granted)
	if err != nil {
		return false, err
	}
	defer release()

	reader := &state.QueueReader{Journal: q.journal, Name: q.flow.Queue}
	end := q.stored().Delivered.Bytes + 2*int64(q.instance.Tuning.PieceBytes) // then other queues get the room
	for q.stored().Delivered.Bytes < end {
		if outgrown := q.memoryNeeded(q.journal.Head()) > 2*granted; outgrown {
			break
		}
		more, err = q.takeTurn(ctx, reader, needed)
		if !more || err != nil {
			return more, err
		}
	}
	return true, nil
}

func (q *queue) takeTurn(
	ctx context.Context, reader *state.QueueReader, needed func(state.Queue) bool,
) (more bool, err error) {
	if err := q.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer q.turn.Release(1)

	// A batch waits for the rows of an idempotent sink, so a pause must not pass for their delivery.
	paused := q.set.paused.Load() && q.flow.Traits.Delivery != sink.Idempotent
	if !needed(q.stored()) || paused {
		return false, nil
	}
	q.reader = reader
	defer func() { q.reader = nil }() // it holds an entry, which can be large
	return q.step(ctx)
}

// step makes one request or file, or claims the queue. It reports whether another may follow.
func (q *queue) step(ctx context.Context) (more bool, err error) {
	head := q.journal.Head()
	if _, gone := q.flow.Sink.(removed); gone {
		// To an older deployment, a new output looks like a removed one.
		if _, err := q.set.Generations.AsOf(ctx, head); err != nil {
			return false, err
		}
	}

	stored := head.Queues[q.flow.Queue]
	switch delivery := q.flow.Traits.Delivery; {
	case delivery == sink.Files:
		more, err = q.nextFile(ctx, head)
	case delivery == sink.Cursor && !q.instance.Holds(stored.Claim):
		more, err = q.claim(ctx)
	default:
		more, err = true, q.nextRequest(ctx, stored)
	}

	if errors.Is(err, state.ErrTrimmed) {
		// If the journal has moved on, another instance has delivered these rows.
		fresh, failed := q.journal.Refresh(ctx)
		if failed != nil || fresh.Number > head.Number {
			return true, failed
		}
	}
	return more, err
}

func (q *queue) claim(ctx context.Context) (claimed bool, err error) {
	err = q.journal.Update(ctx, func(next *state.Entry) error {
		claimed = q.set.Claim(next, q.flow)
		if !claimed {
			return state.ErrUnchanged
		}
		return nil
	})
	return claimed, err
}

func (q *queue) nextRequest(ctx context.Context, stored state.Queue) error {
	rows, after, err := q.reader.Read(ctx, stored, q.upToLimits())
	if err != nil {
		return err
	}
	return q.send(ctx, rows, sink.File{}, after)
}

// upToLimits returns a test that takes rows up to the sink's limits, and never
// parts the rows of one event.
func (q *queue) upToLimits() func(*state.Row) bool {
	maxRows, maxBytes := q.writeLimits()
	var rows, size int
	var last stream.Position
	return func(row *state.Row) bool {
		at := q.origin.position(row)
		tooLarge := size+len(row.Data) > maxBytes
		tooMany := rows >= maxRows
		if (tooLarge || tooMany) && rows > 0 && at != last {
			return false
		}
		rows++
		size += len(row.Data)
		last = at
		return true
	}
}
