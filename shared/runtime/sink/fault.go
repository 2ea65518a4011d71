package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Setupf returns an [ErrSetup] that says what to mend.
func Setupf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrSetup, fmt.Errorf(format, args...))
}

// A Refusal is a service's answer that a row of the request can never be
// stored, or that the request is too large. Nothing of the request landed.
type Refusal struct {
	Item   int // the guilty row's place in the request, or Unknown: the request is then halved
	Reason string
}

// Unknown is the Item of a Refusal that names no row.
const Unknown = -1

func (r *Refusal) Error() string { return r.Reason }

// A Throttle is a service's request to slow down.
type Throttle struct {
	After time.Duration // zero if the service gave no hint
	Err   error
}

func (t *Throttle) Error() string { return "throttled: " + t.Err.Error() }
func (t *Throttle) Unwrap() error { return t.Err }

const (
	// outageTries is small because the host retries the whole batch anyway.
	outageTries = 4
	// throttleBudget keeps an invocation well inside the host's deadline.
	throttleBudget = 30 * time.Second
)

// Retry calls try until it succeeds. It gives up at once on a [Refusal] or an
// [ErrSetup], soon on an outage, and late on a [Throttle].
func Retry(ctx context.Context, try func() error) error {
	var last error
	outages := 0
	attempt := func() error {
		last = try()
		if last == nil {
			return nil
		}
		if throttle, throttled := errors.AsType[*Throttle](last); throttled {
			if throttle.After > 0 {
				return backoff.RetryAfter(throttle.After, last)
			}
			return last
		}
		outages++
		_, refused := errors.AsType[*Refusal](last)
		if refused || errors.Is(last, ErrSetup) || outages == outageTries {
			return backoff.Permanent(last)
		}
		return last
	}
	waits := &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          2,
		MaxInterval:         5 * time.Second,
	}
	// The library's error would only wrap the last one, which says all that the caller acts on.
	_, _ = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, attempt() },
		backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(throttleBudget))
	return last
}

// Report passes any rejections to b.Reject.
func (b *Batch) Report(ctx context.Context, rejections []Rejection) error {
	if len(rejections) == 0 {
		return nil
	}
	return b.Reject(ctx, rejections)
}
