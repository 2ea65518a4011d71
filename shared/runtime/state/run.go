package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/runtime/parallel"
	"sluice/shared/runtime/store"
)

// ReadRun returns up to count entries from first on, all fetched at once. The run ends
// before an entry of maxBytes or more, which only Read gives. No number may be above the head.
func (j *Journal) ReadRun(ctx context.Context, first int64, count, maxBytes int) ([]*Entry, error) {
	run := make([]*Entry, count)
	var missing []int
	for i := range run {
		run[i] = j.known.entry(first + int64(i))
		if run[i] == nil {
			missing = append(missing, i)
		}
	}
	workers := len(missing)
	if j.Workers <= 1 {
		workers = 1
	}
	err := parallel.Each(workers, missing, func(_, i int) (err error) {
		run[i], err = j.getIfSmall(ctx, first+int64(i), maxBytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	if end := slices.Index(run, nil); end >= 0 {
		run = run[:end]
	}
	if len(missing) == 0 || missing[0] >= len(run) {
		return run, nil
	}
	// Fences are deleted in order, so the first one speaks for the whole run.
	return run, j.checkFence(ctx, run[missing[0]].Fence)
}

// getIfSmall is get, but returns nil for an entry of maxBytes or more.
func (o objects) getIfSmall(ctx context.Context, n int64, maxBytes int) (*Entry, error) {
	data, err := o.store.GetRange(ctx, o.entryName(n), 0, int64(maxBytes))
	if errors.Is(err, store.ErrNotFound) {
		err = ErrTrimmed
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", o.entryName(n), err)
	}
	if len(data) >= maxBytes {
		return nil, nil
	}
	return o.decode(n, data)
}
