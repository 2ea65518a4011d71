package sink

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A delivery is the sending of one batch.
type delivery struct {
	transport Transport
	ordered   bool // the requests of a group go one after another

	mu         sync.Mutex
	rejections []Rejection
	landed     []string // stamps, if ordered
	vacant     map[itemKey]bool
}

type itemKey struct{ group, key string }

func (d *delivery) sendAll(ctx context.Context, items []Item) error {
	limits := d.transport.Limits()
	for len(items) > 0 {
		newest, replaced := splitReplaced(items)
		d.vacant = map[itemKey]bool{}
		// A failure stops new requests but cancels none: that would leave more in doubt.
		work, failed := errgroup.WithContext(ctx)
		work.SetLimit(cmp.Or(limits.Parallel, 1))
		for _, run := range d.plan(newest, limits) {
			work.Go(func() error {
				for _, request := range run {
					if err := failed.Err(); err != nil {
						return err
					}
					if err := d.send(ctx, request); err != nil {
						return err
					}
				}
				return nil
			})
		}
		if err := work.Wait(); err != nil {
			return err
		}
		// Where the newest row of a key was refused, the one before it stands.
		items = slices.DeleteFunc(replaced, func(item Item) bool { return !d.vacant[itemKey{item.Group, item.Key}] })
	}
	return nil
}

// splitReplaced keeps one item of each key. It reuses items for the first result.
func splitReplaced(items []Item) (newest, replaced []Item) {
	if !slices.ContainsFunc(items, func(item Item) bool { return item.Key != "" }) {
		return items, nil
	}
	places := make(map[itemKey]int, len(items))
	newest = items[:0]
	for _, item := range items {
		key := itemKey{item.Group, item.Key}
		place, seen := places[key]
		switch {
		case !seen || item.Key == "":
			places[key] = len(newest)
			newest = append(newest, item)
		case Replaces(item.Stamp, newest[place].Stamp):
			replaced, newest[place] = append(replaced, newest[place]), item
		default:
			replaced = append(replaced, item)
		}
	}
	return newest, replaced
}

// plan returns runs of requests. Runs can go side by side.
func (d *delivery) plan(items []Item, limits Limits) (runs [][][]Item) {
	groups := [][]Item{items}
	if !limits.MixGroups {
		groups = nil
		places := map[string]int{}
		for _, item := range items {
			place, seen := places[item.Group]
			if !seen {
				place, places[item.Group] = len(groups), len(groups)
				groups = append(groups, nil)
			}
			groups[place] = append(groups[place], item)
		}
	}
	for _, group := range groups {
		var requests [][]Item
		for len(group) > 0 {
			count := limits.fit(group)
			requests, group = append(requests, group[:count]), group[count:]
		}
		if d.ordered {
			runs = append(runs, requests)
		} else {
			runs = slices.AppendSeq(runs, slices.Chunk(requests, 1))
		}
	}
	return runs
}

// fit returns how many of the first items make one request: at least one.
func (l Limits) fit(items []Item) int {
	size := 0
	for i := range items {
		size += len(items[i].Data) + len(items[i].Properties) + l.Overhead
		if i > 0 && (i == l.Items || l.Bytes > 0 && size > l.Bytes) {
			return i
		}
	}
	return len(items)
}

// send delivers or rejects every item of a request.
func (d *delivery) send(ctx context.Context, items []Item) error {
	for len(items) > 0 {
		err := Retry(ctx, func() error { return d.transport.Send(ctx, items) })
		refusal, refused := errors.AsType[*Refusal](err)
		switch {
		case err == nil:
			d.record(items)
			return nil
		case !refused:
			return err
		case refusal.Item == Unknown && len(items) > 1:
			half := len(items) / 2
			if err := d.send(ctx, items[:half:half]); err != nil {
				return err
			}
			items = items[half:]
		default:
			guilty := max(refusal.Item, 0)
			d.reject(items[guilty], refusal.Reason)
			items = slices.Delete(items, guilty, guilty+1)
		}
	}
	return nil
}

func (d *delivery) record(items []Item) {
	if !d.ordered {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range items {
		d.landed = append(d.landed, items[i].Stamp)
	}
}

func (d *delivery) reject(item Item, reason string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rejections = append(d.rejections, Rejection{item.Index, reason})
	d.vacant[itemKey{item.Group, item.Key}] = true
}
