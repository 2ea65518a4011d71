package sink

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// An Item is a row in the form that its service takes.
type Item struct {
	Index int    // in Batch.Rows
	Stamp string // of the row's origin
	ID    string // the row's stable id

	Data       []byte // a JSON object
	Properties []byte // of a message, as a JSON object
	Group      string // items of one request must have the same, such as a partition key
	Key        string // within the group; an item replaces an older one with the same
}

// A Service is what the real and the embedded form of an output share.
type Service struct {
	Output string // "job/output"
	Traits Traits

	// Fault is an ErrSetup that is plain from the job alone.
	Fault error

	// Encode checks a row and fills in the item from Data on. Data may borrow
	// the row's. An error rejects the row.
	Encode func(row *Row, item *Item) error
}

// A Transport carries items to a service, or to its embedded form.
type Transport interface {
	Limits() Limits

	// Send makes one attempt at one request. See [Retry] for its errors.
	Send(ctx context.Context, items []Item) error

	Check(ctx context.Context) error
}

// Limits bound the requests of a transport. Zero is no limit.
type Limits struct {
	Items, Bytes int
	Overhead     int  // the bytes that each item adds to its Data and Properties
	MixGroups    bool // a request can hold several groups
	Parallel     int  // requests at once; one by default
}

// A Sender is the sink of every service that takes rows in requests. It does
// the checking, batching, retrying and halving for all of them.
type Sender struct {
	service   Service
	transport Transport

	// landed holds, for each stream whose last Write failed, the rows that it
	// did deliver. So a service that cannot deduplicate is not sent them again.
	landed sync.Map
}

// NewSender returns the sink that sends a service's rows through transport.
func NewSender(service Service, transport Transport) *Sender {
	return &Sender{service: service, transport: transport}
}

// Traits implements [Sink].
func (s *Sender) Traits() Traits { return s.service.Traits }

// Check implements [Sink].
func (s *Sender) Check(ctx context.Context) error {
	if s.service.Fault != nil {
		return s.service.Fault
	}
	return s.transport.Check(ctx)
}

// Close implements [Sink]. A transport's client belongs to whoever made it.
func (s *Sender) Close() error { return nil }

// Write implements [Sink].
func (s *Sender) Write(ctx context.Context, batch *Batch) error {
	if s.service.Fault != nil {
		return s.service.Fault
	}
	d := delivery{transport: s.transport, ordered: s.service.Traits.Delivery == Cursor}
	if earlier, ok := s.landed.LoadAndDelete(batch.Stream); ok {
		d.landed = earlier.([]string)
	}
	err := d.sendAll(ctx, s.encode(batch, &d))
	if err == nil {
		slices.SortFunc(d.rejections, func(a, b Rejection) int { return a.Index - b.Index })
		err = batch.Report(ctx, d.rejections)
	}
	if err != nil && len(d.landed) > 0 {
		s.landed.Store(batch.Stream, d.landed)
	}
	return err
}

func (s *Sender) encode(batch *Batch, d *delivery) []Item {
	slices.Sort(d.landed)
	items := make([]Item, 0, len(batch.Rows))
	for i := range batch.Rows {
		row := &batch.Rows[i]
		stamp := row.Origin.Stamp()
		if _, done := slices.BinarySearch(d.landed, stamp); done {
			continue
		}
		items = append(items, Item{Index: i, Stamp: stamp, ID: StableID(s.service.Output, stamp)})
		if err := s.service.Encode(row, &items[len(items)-1]); err != nil {
			d.rejections = append(d.rejections, Rejection{i, err.Error()})
			items = items[:len(items)-1]
		}
	}
	return items
}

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
