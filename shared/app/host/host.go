// Package host stands in for the Azure Functions host on a laptop.
//
// It reads the embedded hubs and posts the host's own requests to the handler,
// under the host's rules: one batch at a time for each partition, the same
// batch again after a failure, and a checkpoint only then. It knows nothing of
// queries. Start at [Host.Run].
package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/google/uuid"

	"sluice/shared/connect/kit/retry"
	"sluice/shared/runtime/stream"
)

// pollEvery is how soon events that another process sent are seen.
const pollEvery = 100 * time.Millisecond

// batchesAtOnce is how many partitions of one function are read and invoked at a time.
// This host shares the handler's process, so its batches must fit beside the handler's.
const batchesAtOnce = 4

// slots holds a request buffer for each batch that may be under way.
type slots chan []byte

func newSlots() slots {
	s := make(slots, batchesAtOnce)
	for range batchesAtOnce {
		s <- nil
	}
	return s
}

// A Source is an embedded stream that keeps its consumers' checkpoints.
type Source interface {
	stream.Source
	// Changed returns a channel that the next send in this process closes.
	Changed() <-chan struct{}
	Checkpoint(ctx context.Context, group, partition string) (stream.Position, error)
	SetCheckpoint(ctx context.Context, group, partition string, at stream.Position) error
}

// A Listener is a function with the hub that triggers it.
type Listener struct {
	Function
	Source Source
}

// A Host invokes functions on a handler.
type Host struct {
	Handler   http.Handler
	Listeners []Listener
	Log       *slog.Logger
}

// Run delivers events until ctx ends.
func (h *Host) Run(ctx context.Context) error {
	return h.each(ctx, func(l Listener, free slots, partition string) error {
		for ctx.Err() == nil {
			changed := l.Source.Changed() // taken before the read, so that no send is missed
			err := h.deliver(ctx, l, free, partition)
			if err != nil && ctx.Err() == nil {
				h.Log.Error("could not read the embedded hub", "function", l.Name, "partition", partition, "error", err)
				sleep(ctx, nil, 5*time.Second)
			}
			sleep(ctx, changed, pollEvery)
		}
		return nil
	})
}

// Drain delivers the events that are in the hubs now.
func (h *Host) Drain(ctx context.Context) error {
	return h.each(ctx, func(l Listener, free slots, partition string) error {
		return h.deliver(ctx, l, free, partition)
	})
}

// RunTimer invokes a timer function until ctx ends. A laptop's timer is quicker
// than the function's schedule, which is set for Azure's prices.
func (h *Host) RunTimer(ctx context.Context, f Function, every time.Duration) {
	for {
		sleep(ctx, nil, every)
		if ctx.Err() != nil {
			return
		}
		_ = h.Fire(ctx, f) // the handler logs its own failures, and the next tick tries again
	}
}

// Fire invokes a timer function once.
func (h *Host) Fire(ctx context.Context, f Function) error {
	return h.invoke(ctx, f, uuid.NewString(), timerRequest(f))
}

// each calls do for every partition of every listener, all at once.
func (h *Host) each(ctx context.Context, do func(l Listener, free slots, partition string) error) error {
	var tasks []func() error
	for _, l := range h.Listeners {
		partitions, err := l.Source.Partitions(ctx)
		if err != nil {
			return fmt.Errorf("function %s: %w", l.Name, err)
		}
		free := newSlots()
		for _, partition := range partitions {
			tasks = append(tasks, func() error { return do(l, free, partition) })
		}
	}
	var group sync.WaitGroup
	errs := make([]error, len(tasks))
	for i, task := range tasks {
		group.Go(func() { errs[i] = task() })
	}
	group.Wait()
	return errors.Join(errs...)
}

// deliver invokes the function until the partition has nothing unread.
func (h *Host) deliver(ctx context.Context, l Listener, free slots, partition string) error {
	trigger := l.Trigger()
	at, err := l.Source.Checkpoint(ctx, trigger.ConsumerGroup, partition)
	if err != nil {
		return err
	}
	for {
		request := <-free
		events, err := l.Source.Read(ctx, partition, stream.Start{Sequence: at.Sequence + 1}, MaxBatch)
		if err != nil || len(events) == 0 {
			free <- request
			return err
		}
		batch := &stream.Batch{Hub: trigger.EventHubName, Partition: partition, Events: events}
		err = h.invokeBatch(ctx, l.Function, batch, free, request)
		if ctx.Err() != nil {
			return ctx.Err() // a host that is stopping writes no checkpoint
		}
		if err != nil {
			h.Log.Error("the retries have run out, and the batch is lost",
				"function", l.Name, "partition", partition, "error", err)
		}
		at = events[len(events)-1].Position
		if err := l.Source.SetCheckpoint(ctx, trigger.ConsumerGroup, partition, at); err != nil {
			return err
		}
	}
}

// invokeBatch tries a batch as the function's retry policy says. The first try has the slot
// of request. No slot is held between tries, so a failing partition holds up no other.
func (h *Host) invokeBatch(ctx context.Context, f Function, batch *stream.Batch, free slots, request []byte) error {
	invocation := uuid.NewString()
	attempt := 0
	return retry.Do(ctx, func() error {
		if attempt > 0 {
			request = <-free
		}
		request = AppendEventRequest(request[:0], f, batch, attempt)
		attempt++
		defer func() { free <- request }()
		return h.invoke(ctx, f, invocation, request)
	}, retryOptions(f.Retry)...)
}

func retryOptions(policy *Retry) []backoff.RetryOption {
	if policy == nil {
		return []backoff.RetryOption{backoff.WithMaxTries(1)}
	}
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = parseInterval(policy.MinimumInterval)
	delays.MaxInterval = parseInterval(policy.MaximumInterval)
	options := []backoff.RetryOption{backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0)}
	if policy.MaxRetryCount != ForEver {
		options = append(options, backoff.WithMaxTries(uint(policy.MaxRetryCount+1)))
	}
	return options
}

// parseInterval reads hh:mm:ss.
func parseInterval(text string) time.Duration {
	text = strings.Replace(text, ":", "h", 1)
	text = strings.Replace(text, ":", "m", 1)
	interval, _ := time.ParseDuration(text + "s")
	return interval
}

// invoke posts a request to the handler. It fails on every reply that the real host would take for a failure.
func (h *Host) invoke(ctx context.Context, f Function, invocation string, body []byte) error {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1/"+f.Name, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Azure-Functions-InvocationId", invocation)
	reply := httptest.NewRecorder()
	h.Handler.ServeHTTP(reply, request)

	answer := reply.Body.Bytes()
	if reply.Code/100 != 2 {
		return fmt.Errorf("function %s answered %d: %s", f.Name, reply.Code, bytes.TrimSpace(answer))
	}
	isJSON := reply.Header().Get("Content-Type") == "application/json"
	if !isJSON || !bytes.HasPrefix(answer, []byte("{")) {
		return fmt.Errorf("function %s answered with something other than a JSON object", f.Name)
	}
	return nil
}

// sleep waits for d, unless ctx ends or wake is closed first.
func sleep(ctx context.Context, wake <-chan struct{}, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}
