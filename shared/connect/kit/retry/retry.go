// Package retry runs a call under the backoff library, and keeps the library's words out of its error.
package retry

import (
	"context"
	"errors"

	"github.com/cenkalti/backoff/v7"
)

// Do calls try until it succeeds, returns a [backoff.Permanent] error, or runs out of what the options allow.
// It then returns the last error of try. If ctx ends first, it returns the cause of that.
func Do(ctx context.Context, try func() error, options ...backoff.RetryOption) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() }, options...)
	stopped := backoff.AsRetryError(err)
	switch {
	case stopped == nil:
		return err
	case errors.Is(stopped.Cause, context.Cause(ctx)):
		return stopped.Cause
	}
	return stopped.LastErr
}
