package handlers

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"sluice/shared/app"
	"sluice/shared/runtime/budget"
	"sluice/shared/runtime/stream"
)

const (
	// maxRequest bounds the disk that one request can take.
	maxRequest = 1 << 30
	// requestCost is the memory that a request takes for each of its bytes: at first the
	// request and its decoded events, and then those events and what is made of them.
	requestCost = 2
	// largeAtOnce is how many of the largest requests fit the budget together.
	largeAtOnce = 2
	// alwaysKept is the size up to which a buffer is reused, however little of it the last request needed.
	alwaysKept = 256 << 10
)

var (
	requestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	envelopes      = sync.Pool{New: func() any { return new(Envelope) }}
)

// recycle puts a buffer back unless it is far larger than its last request. The budget
// counts requests, so small ones must not keep the buffers of large ones alive.
func recycle(pool *sync.Pool, buffer any, capacity, used int) {
	if capacity <= max(alwaysKept, 3*used) {
		pool.Put(buffer)
	}
}

func (h handlers) events(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	f, err := h.app.Function(r.PathValue("function"))
	if err != nil {
		h.fail(w, r, http.StatusNotFound, err)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), deadline)
	defer cancel()
	// A body that stops coming must not keep its room. The embedded host has no connection, and so no deadline.
	_ = http.NewResponseController(w).SetReadDeadline(began.Add(deadline))

	call := invocation{function: f, pool: h.app.Budget.Requests, resumes: h.resumes}
	err = call.run(ctx, http.MaxBytesReader(w, r.Body, maxRequest), r.ContentLength)
	if err != nil {
		h.fail(w, r, http.StatusInternalServerError, err)
		return
	}
	f.Pace(ctx, call.partition, call.events, began)
	succeed(w)
}

// An invocation takes one request of a trigger to its job, within the budget.
type invocation struct {
	function app.Function
	pool     *budget.Pool
	resumes  *resumes
	room     budget.Grant

	partition string
	events    int
}

// maxHeld is the size of the largest request that is held in memory.
func (c *invocation) maxHeld() int64 { return c.pool.Size() / largeAtOnce / requestCost }

// run returns nil once the batch is durable. length is negative if it is not known.
func (c *invocation) run(ctx context.Context, body io.Reader, length int64) error {
	defer c.room.Release()
	request, _ := requestBuffers.Get().(*bytes.Buffer)
	request.Reset()
	isWhole, err := c.admit(ctx, request, body, length)
	if err != nil {
		return err
	}
	if !isWhole {
		return c.spill(ctx, io.MultiReader(request, body))
	}

	size := request.Len()
	envelope, _ := envelopes.Get().(*Envelope)
	batch, err := envelope.Decode(request.Bytes(), c.function.NeedsMetadata())
	defer recycle(&envelopes, envelope, cap(envelope.arena), size)
	recycle(&requestBuffers, request, request.Cap(), size)
	if err != nil {
		return err
	}
	c.note(batch)
	return c.function.Deliver(ctx, batch)
}

func (c *invocation) note(batch *stream.Batch) {
	c.partition = batch.Partition
	c.events = len(batch.Events)
}

// admit waits for room, and then reads the body if it can be held. It reports whether it read all of it.
func (c *invocation) admit(ctx context.Context, into *bytes.Buffer, body io.Reader, length int64) (bool, error) {
	held := min(length, c.maxHeld())
	if length < 0 {
		// A small body needs no room. Any other is taken for the largest, until its end is found.
		isWhole, err := readUpTo(into, body, c.pool.Small()/requestCost)
		if isWhole || err != nil {
			return isWhole, err
		}
		held = c.maxHeld()
	}

	var err error
	c.room, err = c.pool.Take(ctx, held*requestCost)
	if err != nil {
		return false, fmt.Errorf("wait for other batches to free memory: %w", err)
	}
	if length > held {
		return false, nil
	}
	into.Grow(int(max(length, 0)) + bytes.MinRead)
	isWhole, err := readUpTo(into, body, held)
	if isWhole {
		c.room.Shrink(int64(into.Len()) * requestCost)
	}
	return isWhole, err
}

// readUpTo reads until the buffer has more than limit bytes, and reports whether the body ended first.
func readUpTo(into *bytes.Buffer, body io.Reader, limit int64) (ended bool, err error) {
	if _, err := into.ReadFrom(io.LimitReader(body, limit+1-int64(into.Len()))); err != nil {
		return false, fmt.Errorf("read the request: %w", err)
	}
	return int64(into.Len()) <= limit, nil
}

// spill delivers a request that is too large to hold, a run of events at a time.
func (c *invocation) spill(ctx context.Context, request io.Reader) error {
	spilled, err := newSpill(request, c.function.NeedsMetadata())
	if err != nil {
		return err
	}
	defer spilled.close()
	c.note(spilled.batch)

	events := spilled.batch.Events
	key := c.function.Name + "/" + c.partition
	for done := c.resumes.doneOf(key, events); done < len(events); {
		run, err := spilled.run(done, int(c.maxHeld()/2))
		if err != nil {
			return err
		}
		if err := c.function.Deliver(ctx, run); err != nil {
			return err
		}
		done += len(run.Events)
		c.resumes.note(key, events[:done])
	}
	c.resumes.Delete(key)
	return nil
}

// resumes holds, by function and partition, how much of a spilled batch is durable.
// A batch that is too large for one deadline then goes on where its last try ended.
type resumes struct{ sync.Map }

type resume struct{ first, last stream.Position }

func (r *resumes) note(key string, done []stream.Event) {
	r.Store(key, resume{first: done[0].Position, last: done[len(done)-1].Position})
}

func (r *resumes) doneOf(key string, events []stream.Event) int {
	stored, found := r.Load(key)
	if !found || len(events) == 0 || stored.(resume).first != events[0].Position {
		return 0
	}
	return 1 + slices.IndexFunc(events, func(e stream.Event) bool { return e.Position == stored.(resume).last })
}
