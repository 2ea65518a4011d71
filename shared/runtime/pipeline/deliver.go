package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

const (
	// MergeSource is the stream and the source of rows that a commit holds.
	MergeSource = "merge"

	writeTimeout = time.Minute
	// maxWriteBytes bounds one write, and so one file, for a 512 MB instance.
	maxWriteBytes = 64 << 20
)

// A feed is a chain whose queues are delivered: a lane, or the commits.
type feed struct {
	name  string
	chain *state.Journal

	couriers sync.Map // by queue
}

// A courier is this process's work on one queue.
type courier struct {
	mu      sync.Mutex
	retryAt time.Time
}

func (p *Pipeline) newFeed(name, prefix string) *feed {
	return &feed{name: name, chain: state.NewJournal(p.Store, prefix, p.Tuning.BlockSize)}
}

func (p *Pipeline) writeDirect(ctx context.Context, w *workspace, r *reader) error {
	source := func(_ context.Context, row int) (*deadletter.Letter, error) {
		return w.letter(&w.events[r.sources[row]], deadletter.Output, ""), nil
	}
	return p.write(ctx, r.flow, &sink.Batch{Stream: w.lane.name, Rows: r.direct, Reject: p.rejecter(r.flow, r.direct, source)})
}

func (p *Pipeline) write(ctx context.Context, f *flow, batch *sink.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	began, reject, rejected := p.Now(), batch.Reject, map[int]bool{}
	batch.Reject = func(ctx context.Context, rejections []sink.Rejection) error {
		for _, rejection := range rejections {
			rejected[rejection.Index] = true
		}
		return reject(ctx, rejections)
	}
	err := f.Sink.Write(ctx, batch)
	landed := batch.Rows
	if len(rejected) > 0 {
		landed = nil
		for i, row := range batch.Rows {
			if !rejected[i] {
				landed = append(landed, row)
			}
		}
	}
	name := f.Name
	if f.Type == captureType {
		name = f.queue // an output can have the input's name
	}
	if p.Observer.Wrote(p.Name, name, landed, p.Now().Sub(began), err); err != nil {
		return fmt.Errorf("output %s: %w", f.Name, err)
	}
	return nil
}

// drain delivers what is ready in the feed's queues, each on its own. With
// urgent it takes only those whose sinks drop repeats, and empties them or fails.
func (p *Pipeline) drain(ctx context.Context, from *feed, urgent bool, inHand ...stream.Event) error {
	var waiting []*flow
	queues := from.chain.Head().Queues
	for name, queue := range queues {
		if queue.Pending() == 0 {
			continue
		}
		if f := p.flowOf(name); !urgent || f.traits.Delivery == sink.Idempotent {
			waiting = append(waiting, f)
		}
	}
	slices.SortFunc(waiting, func(a, b *flow) int { return strings.Compare(a.queue, b.queue) })
	return each(p, waiting, func(f *flow) error {
		stored, _ := from.couriers.LoadOrStore(f.queue, new(courier))
		c, _ := stored.(*courier)
		if urgent {
			c.mu.Lock()
		} else if !c.mu.TryLock() {
			return nil
		}
		defer c.mu.Unlock()
		if !urgent && p.Now().Before(c.retryAt) {
			return nil
		}
		d := delivery{Pipeline: p, from: from, flow: f, events: inHand, reader: state.QueueReader{Journal: from.chain, Name: f.queue}}
		err := d.run(ctx)
		if err != nil {
			c.retryAt = p.Now().Add(p.Tuning.RetryAfter)
		}
		return p.report(ctx, "output "+f.Name, err)
	})
}

// checkBacklog fails while an output is so far behind that the job should wait.
func (p *Pipeline) checkBacklog(ctx context.Context, from *feed) error {
	full := func() string {
		queues := from.chain.Head().Queues
		for _, name := range slices.Sorted(maps.Keys(queues)) {
			if queues[name].PendingBytes() > p.Tuning.BacklogMax {
				return p.flowOf(name).Name
			}
		}
		return ""
	}
	if full() == "" {
		return nil
	}
	if _, err := from.chain.Refresh(ctx); err != nil {
		return err
	}
	err := p.drain(ctx, from, false)
	if name := full(); name != "" {
		return errors.Join(fmt.Errorf("output %s is more than %d MB behind", name, p.Tuning.BacklogMax>>20), err)
	}
	return nil
}

// flowOf returns the flow that a queue feeds. If the job no longer has that
// output, it is one that makes dead letters of the rows.
func (p *Pipeline) flowOf(queue string) *flow {
	for _, f := range p.flows {
		if f.queue == queue {
			return f
		}
	}
	kind, name, _ := strings.Cut(queue, ":")
	return newFlow(Output{Name: name, Type: kind, Sink: removed{}}, nil)
}

// removed is the sink of an output that a redeploy took away.
type removed struct{}

func (removed) Traits() sink.Traits         { return sink.Traits{Delivery: sink.Cursor, MaxRows: 500} }
func (removed) Check(context.Context) error { return nil }
func (removed) Close() error                { return nil }

func (removed) Write(ctx context.Context, batch *sink.Batch) error {
	rejections := make([]sink.Rejection, len(batch.Rows))
	for i := range rejections {
		rejections[i] = sink.Rejection{Index: i, Reason: "a redeploy removed the output, or changed its type, before the row was delivered"}
	}
	return batch.Reject(ctx, rejections)
}

// claimQueue takes the queue in the entry that fills it, which saves a write.
func (p *Pipeline) claimQueue(next *state.Entry, f *flow) bool {
	queue, now := next.Queues[f.queue], p.now()
	if f.traits.Delivery != sink.Cursor || queue.Pending() == 0 || now < queue.NotBefore || !queue.Claim.OpenTo(p.Instance, now) {
		return false
	}
	queue.Claim = state.Claim{Holder: p.Instance, Until: now.Add(p.Tuning.Claim)}
	next.Queues[f.queue] = queue
	return true
}

// A delivery takes one queue to its sink.
type delivery struct {
	*Pipeline
	from   *feed
	flow   *flow
	reader state.QueueReader
	events []stream.Event // that its rows may have come from
}

// run delivers the rows that were queued when it began.
func (d *delivery) run(ctx context.Context) error {
	end := d.from.chain.Head().Queues[d.flow.queue].Rows
	for {
		head := d.from.chain.Head()
		queue := head.Queues[d.flow.queue]
		if queue.Delivered.Rows >= end {
			return nil
		}
		if _, gone := d.flow.Sink.(removed); gone {
			// To an older deployment, a new output looks like a removed one.
			if _, err := d.generationOf(ctx, head); err != nil {
				return err
			}
		}
		var more bool
		var err error
		if d.flow.traits.Delivery == sink.Files {
			more, err = d.nextFile(ctx, head, queue)
		} else {
			more, err = d.nextRequest(ctx, queue)
		}
		if errors.Is(err, state.ErrTrimmed) {
			// Another instance has delivered these rows.
			if fresh, failed := d.from.chain.Refresh(ctx); failed != nil || fresh.Number > head.Number {
				more, err = true, failed
			}
		}
		if err != nil || !more {
			return err
		}
	}
}

func (d *delivery) nextRequest(ctx context.Context, queue state.Queue) (more bool, err error) {
	if d.flow.traits.Delivery == sink.Cursor && !queue.Claim.HeldBy(d.Instance, d.now()) {
		err := d.from.chain.Update(ctx, func(next *state.Entry) error {
			if more = d.claimQueue(next, d.flow); !more {
				return state.ErrUnchanged
			}
			return nil
		})
		return more, err
	}
	rows, after, err := d.reader.Read(ctx, queue, d.limit(d.Tuning.PieceBytes))
	if err != nil {
		return false, err
	}
	return true, d.send(ctx, rows, sink.File{}, after)
}

// limit takes rows up to the sink's limits, and never parts the rows of one event.
func (d *delivery) limit(maxBytes int) func(*state.Row) bool {
	traits := d.flow.traits
	if traits.MaxBytes > 0 {
		maxBytes = min(traits.MaxBytes, maxWriteBytes)
	}
	var rows, size int
	var last stream.Position
	return func(row *state.Row) bool {
		full := size+len(row.Data) > maxBytes || traits.MaxRows > 0 && rows >= traits.MaxRows
		at := d.position(row)
		if rows > 0 && full && at != last {
			return false
		}
		rows, size, last = rows+1, size+len(row.Data), at
		return true
	}
}

// position is where a row lies in its feed's stream.
func (d *delivery) position(row *state.Row) stream.Position {
	if d.from == d.commits {
		return stream.Position{Sequence: row.Number, Enqueued: row.Arrival}
	}
	return row.Position
}

// send writes rows, and then records that the queue is delivered up to after.
func (d *delivery) send(ctx context.Context, rows []state.Row, file sink.File, after state.Cursor) error {
	batch := &sink.Batch{Stream: d.from.name, Rows: make([]sink.Row, len(rows)), File: file}
	for i := range rows {
		row, at := &rows[i], d.position(&rows[i])
		origin := sink.Origin{Source: d.from.name, Position: at, Part: row.Part, Index: row.Index}
		if row.Source != "" {
			origin.Source, origin.Position = row.Source, row.Position
		}
		batch.Rows[i] = sink.Row{Data: row.Data, Time: row.Time, At: at, Origin: origin}
	}
	batch.Reject = d.rejecter(d.flow, batch.Rows, func(ctx context.Context, i int) (*deadletter.Letter, error) {
		return d.sourceOf(ctx, &rows[i])
	})
	if err := d.write(ctx, d.flow, batch); err != nil {
		return err
	}

	notBefore := d.restUntil(len(rows))
	return d.from.chain.Update(ctx, func(next *state.Entry) error {
		queue := next.Queues[d.flow.queue]
		if queue.Delivered.Rows >= after.Rows {
			return state.ErrUnchanged
		}
		queue.Delivered, queue.NotBefore = after, notBefore
		if queue.Claim.Holder == d.Instance {
			queue.Claim = state.Claim{}
		}
		next.Queues[d.flow.queue] = queue
		d.claimQueue(next, d.flow)
		return nil
	})
}

// restUntil shares a service's rate limit evenly among the feeds that write to it.
func (d *delivery) restUntil(rows int) value.Time {
	if d.flow.traits.Pause == nil {
		return 0
	}
	feeds := 0
	if d.from != d.commits {
		for _, input := range d.flow.inputs {
			feeds += d.partitionCount(input)
		}
	}
	return d.now().Add(d.flow.traits.Pause(rows) * time.Duration(max(feeds, 1)))
}

func (p *Pipeline) partitionCount(input int) int {
	known := 0
	for _, l := range p.knownLanes() {
		if l.input == input {
			known++
		}
	}
	return max(known, p.Inputs[input].Partitions)
}

// sourceOf returns what is known of a queued row's event.
func (d *delivery) sourceOf(ctx context.Context, row *state.Row) (*deadletter.Letter, error) {
	if row.Letter != "" {
		return d.letters.Get(ctx, row.Letter)
	}
	lanes := d.knownLanes()
	i := slices.IndexFunc(lanes, func(l *lane) bool { return l.feed == d.from })
	if i < 0 {
		return &deadletter.Letter{}, nil // a merge's row has no one event
	}
	in := d.Inputs[lanes[i].input]
	letter := &deadletter.Letter{Input: in.Name, Hub: in.HubName, Partition: lanes[i].partition}
	if d.flow.Type == captureType {
		event, err := stream.ParseEvent(row.Data)
		letter.Event = eventOf(&event)
		return letter, err
	}
	// A queue holds only rows, so the event comes from the batch in hand or the hub.
	isSource := func(e stream.Event) bool { return e.Position == row.Position }
	if !slices.ContainsFunc(d.events, isSource) {
		d.events, _ = in.Hub.Read(ctx, letter.Partition, row.Position, 100) // the row alone can be replayed too
	}
	if found := slices.IndexFunc(d.events, isSource); found >= 0 {
		letter.Event = eventOf(&d.events[found])
	}
	return letter, nil
}
