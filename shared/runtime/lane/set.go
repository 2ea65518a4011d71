package lane

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/store"
)

// A Set is the lanes of one job that this process knows. It is safe for concurrent use.
type Set struct {
	Instance *instance.Instance
	Inputs   []flow.Input
	Store    store.Store
	Prefix   string // the folder of all the lanes
	Commits  *state.Journal

	discovered atomic.Bool
	mu         sync.Mutex
	lanes      map[key]*Lane
}

type key struct {
	input     int
	partition string
}

// Get returns a partition's lane. It calls no service.
func (s *Set) Get(input int, partition string) (*Lane, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.lanes[key{input, partition}]; l != nil {
		return l, nil
	}

	number, err := strconv.ParseUint(partition, 10, 15)
	if err != nil || strconv.FormatUint(number, 10) != partition {
		return nil, fmt.Errorf("partition id %q is not a number", partition)
	}
	l := &Lane{
		Name:      s.source(input) + "/" + partition,
		Input:     input,
		Partition: partition,
		Number:    int(number),
		Journal:   state.NewJournal(s.Store, s.folder(input)+partition, s.Instance.Tuning.BlockSize),
	}
	if s.lanes == nil {
		s.lanes = map[key]*Lane{}
	}
	s.lanes[key{input, partition}] = l
	return l, nil
}

// source names an input by its hub, so that renaming the input keeps its marks.
func (s *Set) source(input int) string {
	in := s.Inputs[input]
	for _, other := range s.Inputs {
		if other.HubName == in.HubName && other.Name < in.Name {
			return in.HubName + "@" + in.Name
		}
	}
	return in.HubName
}

func (s *Set) folder(input int) string {
	return s.Prefix + "/" + url.QueryEscape(s.source(input)) + "/"
}

// Known returns the lanes with the heads that this process last saw. It calls no service.
func (s *Set) Known() Heads {
	s.mu.Lock()
	lanes := slices.Collect(maps.Values(s.lanes))
	s.mu.Unlock()

	slices.SortFunc(lanes, func(a, b *Lane) int { return cmp.Or(a.Input-b.Input, a.Number-b.Number) })
	heads := make(Heads, len(lanes))
	for i, l := range lanes {
		heads[i] = Head{l, l.Journal.Head()}
	}
	return heads
}

// Partitions counts an input's partitions, as far as they are known.
func (s *Set) Partitions(input int) int {
	known := 0
	for _, h := range s.Known() {
		if h.Input == input {
			known++
		}
	}
	return max(known, s.Inputs[input].Partitions)
}

// Refresh returns every lane with a fresh head.
//
// The hubs are asked for their partitions after the heads are read. A partition
// that they do not list yet then has no event that arrived before those heads.
func (s *Set) Refresh(ctx context.Context) (Heads, error) {
	for {
		heads, err := s.RefreshStored(ctx)
		if err != nil {
			return nil, err
		}
		if err := s.addFromHubs(ctx); err != nil {
			return nil, err
		}
		if len(s.Known()) == len(heads) {
			return heads, nil
		}
	}
}

// RefreshStored is Refresh without asking the hubs, so it can miss a lane that has no segment.
func (s *Set) RefreshStored(ctx context.Context) (Heads, error) {
	if err := s.addFromStore(ctx); err != nil {
		return nil, err
	}
	if err := s.addFromMerge(); err != nil {
		return nil, err
	}

	heads := s.Known()
	err := instance.Each(s.Instance, heads, func(h Head) error {
		_, err := h.Journal.Refresh(ctx)
		return err
	})
	for i, h := range heads {
		heads[i].Segment = h.Journal.Head()
	}
	return heads, err
}

// HasMore reports whether there are lanes that heads lacks, as when another
// instance has merged a partition that was added since.
func (s *Set) HasMore(heads Heads) bool {
	return s.addFromMerge() != nil || len(s.Known()) > len(heads)
}

// addFromStore lists the lanes in the store, once. A hub that was recreated with
// fewer partitions does not list them all.
func (s *Set) addFromStore(ctx context.Context) error {
	if s.discovered.Load() {
		return nil
	}
	for input := range s.Inputs {
		folder := s.folder(input)
		names, err := s.Store.List(ctx, folder)
		if err != nil {
			return fmt.Errorf("list %s: %w", folder, err)
		}
		for _, name := range names {
			partition, _, _ := strings.Cut(strings.TrimPrefix(name, folder), "/")
			if _, err := s.Get(input, partition); err != nil {
				return fmt.Errorf("state object %s: %w", name, err)
			}
		}
	}
	s.discovered.Store(true)
	return nil
}

// addFromMerge adds the lanes that another instance has merged.
func (s *Set) addFromMerge() error {
	for name := range s.Commits.Head().Merge.Taken {
		for input := range s.Inputs {
			partition, ok := strings.CutPrefix(name, s.source(input)+"/")
			if !ok {
				continue
			}
			if _, err := s.Get(input, partition); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Set) addFromHubs(ctx context.Context) error {
	for input, in := range s.Inputs {
		partitions, err := in.Hub.Partitions(ctx)
		if err != nil {
			return fmt.Errorf("list the partitions of hub %s: %w", in.HubName, err)
		}
		for _, partition := range partitions {
			if _, err := s.Get(input, partition); err != nil {
				return err
			}
		}
	}
	return nil
}
