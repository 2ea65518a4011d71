package lane

import (
	"context"

	"sluice/shared/runtime/state"
)

// NoInput is the Input of a lane whose input a redeploy has taken away.
const NoInput = -1

// Retired returns the lanes of inputs that the job had before, with fresh heads,
// as long as rows can wait in them.
func (s *Set) Retired(ctx context.Context, generation *state.Generation) (Heads, error) {
	if s.retiredAreEmpty.Load() {
		return nil, nil
	}
	// An instance of the older deployment can store a batch until its rollout ends.
	settled := len(generation.Retired) == 0 ||
		s.Instance.Now() >= generation.Retired[len(generation.Retired)-1].At.Add(s.Instance.Tuning.Rollout)

	var heads Heads
	for _, source := range generation.Sources {
		if !source.Retired {
			continue
		}
		waiting, err := s.withRows(ctx, source.Name)
		if err != nil {
			return nil, err
		}
		heads = append(heads, waiting...)
	}
	s.retiredAreEmpty.Store(settled && heads == nil)
	return heads, nil
}

// withRows returns the lanes of a retired source that have rows to deliver.
func (s *Set) withRows(ctx context.Context, source string) (heads Heads, _ error) {
	partitions, err := s.storedPartitions(ctx, source)
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		l, err := s.get(source, NoInput, partition)
		if err != nil {
			return nil, err
		}
		head, err := l.Journal.Refresh(ctx)
		if err != nil {
			return nil, err
		}
		if head.HasUndelivered() {
			heads = append(heads, Head{l, head})
		}
	}
	return heads, nil
}
