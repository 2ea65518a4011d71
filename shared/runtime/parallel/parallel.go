// Package parallel makes several calls to a service at once. Start at [Each].
package parallel

import (
	"errors"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every item, up to workers at once, and joins the errors. With one
// worker or none it starts no goroutine, so the calls keep their order.
func Each[T any](workers int, items []T, do func(i int, item T) error) error {
	errs := make([]error, len(items))
	if workers <= 1 || len(items) <= 1 {
		for i, item := range items {
			errs[i] = do(i, item)
		}
		return errors.Join(errs...)
	}

	var group errgroup.Group
	group.SetLimit(workers)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = do(i, item)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errors.Join(errs...)
}
