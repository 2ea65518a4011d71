package lane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// inferSources finds out which input each lane belongs to, in state that does not
// record it and that another deployment wrote. Version 0.1.0 stored such state.
func (s *Set) inferSources(ctx context.Context) ([]state.Source, error) {
	var sources []state.Source
	candidates := map[string][]flow.Input{} // for the lanes that have only the hub's name
	for _, input := range s.Inputs {
		partitions, err := s.storedPartitions(ctx, qualifiedName(input))
		if err != nil {
			return nil, err
		}
		if len(partitions) > 0 {
			sources = append(sources, sourceOf(input, qualifiedName(input)))
		} else {
			candidates[input.HubName] = append(candidates[input.HubName], input)
		}
	}

	for _, hub := range slices.Sorted(maps.Keys(candidates)) {
		owners, err := s.ownersOf(ctx, hub, candidates[hub])
		if err != nil {
			return nil, err
		}
		if len(owners) != 1 {
			return nil, fmt.Errorf("several inputs read a hub named %s, and the stored state does not say which has "+
				"read it before; run this version once with the job as it was, and then change the job", hub)
		}
		sources = append(sources, sourceOf(owners[0], hub))
	}
	return sources, nil
}

// ownersOf returns the inputs whose hub has the last events that some lanes took.
func (s *Set) ownersOf(ctx context.Context, source string, inputs []flow.Input) ([]flow.Input, error) {
	if len(inputs) == 1 {
		return inputs, nil
	}
	marks, err := s.storedMarks(ctx, source)
	if err != nil {
		return nil, err
	}
	if len(marks) == 0 {
		return []flow.Input{inputs[byName(inputs)[0]]}, nil // nothing was read, so any will do
	}

	var owners []flow.Input
	for _, input := range inputs {
		has, err := hasAnyLastEvent(ctx, input.Hub, marks)
		if err != nil {
			return nil, fmt.Errorf("read input %s: %w", input.Name, err)
		}
		if has {
			owners = append(owners, input)
		}
	}
	return owners, nil
}

// storedMarks returns the marks of a source's lanes that have taken an event, by partition.
func (s *Set) storedMarks(ctx context.Context, source string) (map[string]stream.Mark, error) {
	partitions, err := s.storedPartitions(ctx, source)
	if err != nil {
		return nil, err
	}
	marks := map[string]stream.Mark{}
	for _, partition := range partitions {
		head, err := s.newJournal(source, partition).Refresh(ctx)
		if err != nil {
			return nil, err
		}
		if head.Lane.Mark.Started() {
			marks[partition] = head.Lane.Mark
		}
	}
	return marks, nil
}

func hasAnyLastEvent(ctx context.Context, hub stream.Source, marks map[string]stream.Mark) (bool, error) {
	for _, partition := range slices.Sorted(maps.Keys(marks)) {
		last := marks[partition].Last()
		events, err := hub.Read(ctx, partition, last, 1)
		if err != nil && !errors.Is(err, stream.ErrNotFound) {
			return false, err
		}
		if len(events) == 1 && events[0].Position == last {
			return true, nil
		}
	}
	return false, nil
}
