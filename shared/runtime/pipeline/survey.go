package pipeline

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sluice/shared/runtime/state"
)

type laneKey struct {
	input     int
	partition string
}

// lane returns this process's view of a partition's lane.
func (p *Pipeline) lane(input int, partition string) (*lane, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := laneKey{input, partition}
	if l := p.lanes[key]; l != nil {
		return l, nil
	}
	number, err := strconv.ParseUint(partition, 10, 15)
	if err != nil || strconv.FormatUint(number, 10) != partition {
		return nil, fmt.Errorf("partition id %q is not a number", partition)
	}
	name := p.source(input) + "/" + partition
	l := &lane{
		feed:  p.newFeed(name, p.lanePrefix(input)+partition),
		input: input, partition: partition, number: int(number),
	}
	l.stores = slices.ContainsFunc(p.flows, func(f *flow) bool { return f.reads(input) && f.route != direct })
	p.lanes[key] = l
	return l, nil
}

// source names an input by its hub, so that renaming the input keeps its marks.
func (p *Pipeline) source(input int) string {
	in := p.Inputs[input]
	for _, other := range p.Inputs {
		if other.HubName == in.HubName && other.Name < in.Name {
			return in.HubName + "@" + in.Name
		}
	}
	return in.HubName
}

func (p *Pipeline) lanePrefix(input int) string {
	return Prefix(p.Name) + "/lanes/" + url.QueryEscape(p.source(input)) + "/"
}

func (p *Pipeline) knownLanes() []*lane {
	p.mu.Lock()
	defer p.mu.Unlock()
	lanes := make([]*lane, 0, len(p.lanes))
	for _, l := range p.lanes {
		lanes = append(lanes, l)
	}
	slices.SortFunc(lanes, func(a, b *lane) int {
		if a.input != b.input {
			return a.input - b.input
		}
		return a.number - b.number
	})
	return lanes
}

// discover finds, once, the lanes in the store. A hub that was recreated with
// fewer partitions no longer lists them all.
func (p *Pipeline) discover(ctx context.Context) error {
	p.mu.Lock()
	done := p.discovered
	p.mu.Unlock()
	if done {
		return nil
	}
	for input := range p.Inputs {
		prefix := p.lanePrefix(input)
		names, err := p.Store.List(ctx, prefix)
		if err != nil {
			return fmt.Errorf("list %s: %w", prefix, err)
		}
		for _, name := range names {
			partition, _, _ := strings.Cut(strings.TrimPrefix(name, prefix), "/")
			if _, err := p.lane(input, partition); err != nil {
				return fmt.Errorf("state object %s: %w", name, err)
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discovered = true
	return nil
}

// A view is a lane with a head that it once had.
type view struct {
	*lane
	head *state.Entry
}

// survey returns every lane with a fresh head.
//
// The hubs are asked for their partitions after the heads are read. A partition
// that they do not list yet then has no event that arrived before those heads.
func (p *Pipeline) survey(ctx context.Context) ([]view, error) {
	if err := p.discover(ctx); err != nil {
		return nil, err
	}
	for name := range p.commits.chain.Head().Merge.Taken {
		for input := range p.Inputs {
			if partition, ok := strings.CutPrefix(name, p.source(input)+"/"); ok {
				if _, err := p.lane(input, partition); err != nil {
					return nil, err
				}
			}
		}
	}
	for {
		lanes := p.knownLanes()
		err := each(p, lanes, func(l *lane) error {
			_, err := l.chain.Refresh(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		views := viewsOf(lanes)
		for input, in := range p.Inputs {
			partitions, err := in.Hub.Partitions(ctx)
			if err != nil {
				return nil, fmt.Errorf("list the partitions of hub %s: %w", in.HubName, err)
			}
			for _, partition := range partitions {
				if _, err := p.lane(input, partition); err != nil {
					return nil, err
				}
			}
		}
		if len(p.knownLanes()) == len(lanes) {
			return views, nil
		}
	}
}

func viewsOf(lanes []*lane) []view {
	views := make([]view, len(lanes))
	for i, l := range lanes {
		views[i] = view{l, l.chain.Head()}
	}
	return views
}
