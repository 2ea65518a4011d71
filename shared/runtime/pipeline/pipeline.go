// Package pipeline takes a job's batches from arrival to durable, exactly once.
//
// A statement without state that writes to a sink which drops repeats runs
// inside the invocation. All others store their work in the partition's lane,
// and a merge or a queue takes it from there. Instances share only the store.
// The package starts no goroutine that outlives a call, and its clock is an
// argument. Start at [Pipeline.Process]; docs/guarantees.md has the reasoning.
package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
)

// captureType is the type of the output that keeps an input's raw events.
const captureType = "capture"

// A Pipeline is one job in one process. It is safe for concurrent use.
type Pipeline struct {
	Config
	flows     []*flow // the statements in order, then the captures
	stateful  []*flow
	letters   deadletter.Box
	faults    *state.Faults
	snapshots state.Snapshots
	commits   *feed
	merger    merger

	started  value.Time
	finished atomic.Bool  // no event will follow
	adopted  atomic.Int64 // the number of its generation, once known

	mu         sync.Mutex
	lanes      map[laneKey]*lane
	discovered bool
	idle       [][]*workspace // by input
	lastQuiet  time.Time
}

// A route is the way that a flow's rows take.
type route int

const (
	direct route = iota // to the sink, inside the invocation
	queued              // through the lane
	merged              // through the lane and the merge
)

// A flow is one statement, or one input's capture, with its output.
type flow struct {
	Output
	queue     string            // rows queued for another type of output are not this one's
	statement *engine.Statement // nil for a capture
	inputs    []int
	route     route
	traits    sink.Traits
}

// New calls no service.
func New(config Config) *Pipeline {
	prefix := Prefix(config.Name)
	p := &Pipeline{
		Config:    config,
		letters:   Letters(config.Store, config.Name),
		faults:    Faults(config.Store, config.Name),
		snapshots: state.Snapshots{Store: config.Store, Prefix: prefix + "/snapshots"},
		lanes:     map[laneKey]*lane{},
		idle:      make([][]*workspace, len(config.Inputs)),
	}
	if p.Observer == nil {
		p.Observer = unobserved{}
	}
	p.started = p.now()
	p.commits = p.newFeed(MergeSource, prefix+"/commits")
	for i, statement := range config.Program.Statements {
		f := newFlow(config.Outputs[i], statement.Inputs)
		f.statement = statement
		switch {
		case statement.Stateful:
			f.route = merged
			p.stateful = append(p.stateful, f)
		case f.traits.Delivery == sink.Idempotent && !statement.ReadsClock:
			f.route = direct
		}
		p.flows = append(p.flows, f)
	}
	for i, input := range config.Inputs {
		if input.Capture != nil {
			p.flows = append(p.flows, newFlow(Output{Name: input.Name, Type: captureType, Sink: input.Capture}, []int{i}))
		}
	}
	return p
}

func newFlow(output Output, inputs []int) *flow {
	return &flow{
		Output: output, queue: output.Type + ":" + output.Name,
		inputs: inputs, route: queued, traits: output.Sink.Traits(),
	}
}

func (f *flow) reads(input int) bool { return slices.Contains(f.inputs, input) }

// Letters returns a job's dead letters.
func Letters(s store.Store, job string) deadletter.Box {
	return deadletter.Box{Store: s, Prefix: Prefix(job)}
}

// Faults returns the record of what keeps a job waiting.
func Faults(s store.Store, job string) *state.Faults {
	return &state.Faults{Store: s, Prefix: Prefix(job) + "/faults"}
}

// Prefix is the folder of the store that holds all of a job's objects.
func Prefix(job string) string { return "jobs/" + job }

// Process returns nil once every event of the batch is in its sinks, in a lane
// or in the dead letters. After an error the caller offers the events again, in
// any batches. The batch is borrowed for the call.
func (p *Pipeline) Process(ctx context.Context, input int, batch *stream.Batch) error {
	if len(batch.Events) == 0 {
		return nil
	} else if p.Guest {
		return errGuest
	}
	l, err := p.lane(input, batch.Partition)
	if err != nil {
		return err
	}
	if err := p.report(ctx, "input "+l.name, p.accept(ctx, l, batch.Events)); err != nil {
		return err
	}

	// The batch is durable. What fails from here on is tried again by the next
	// batch or tick, and shows in the status.
	err = p.drain(ctx, l.feed, false, batch.Events...)
	if p.merger.due(p.Now(), p.Tuning.MergeEvery) && len(p.stateful) > 0 {
		recent := batch.Events[len(batch.Events)-1].Enqueued > p.now().Add(-time.Minute)
		err = errors.Join(err, p.advance(ctx, effort{quiet: recent && p.quietDue()}))
	}
	if err = errors.Join(err, p.trim(ctx, l)); err != nil {
		p.Log.Warn("the batch is stored, and its results are delayed", "error", err)
	}
	return nil
}

// Settle does what the last batches put off: it records their progress, merges
// and delivers. Call it shortly after a batch that no other has followed.
func (p *Pipeline) Settle(ctx context.Context) error {
	var errs []error
	for _, l := range p.knownLanes() {
		if l.mu.TryLock() {
			errs = append(errs, p.heartbeat(ctx, l))
			l.mu.Unlock()
		}
		errs = append(errs, p.drain(ctx, l.feed, false))
	}
	if len(p.stateful) > 0 {
		errs = append(errs, p.advance(ctx, effort{}))
	}
	return errors.Join(errs...)
}

// Tick does all that is due without a batch: it rebuilds changed statements,
// lets quiet partitions close windows and files, merges and delivers. With
// nothing due it neither writes nor lists.
func (p *Pipeline) Tick(ctx context.Context) error {
	if p.Guest {
		return nil
	}
	return p.advance(ctx, effort{quiet: true, tick: true})
}

func (p *Pipeline) quietDue() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := p.Now(); now.Sub(p.lastQuiet) >= p.Tuning.QuietEvery {
		p.lastQuiet = now
		return true
	}
	return false
}

func (p *Pipeline) now() value.Time { return value.TimeOf(p.Now()) }

// report notes for the status that topic has the fault err, or none, and returns err.
func (p *Pipeline) report(ctx context.Context, topic string, err error) error {
	if errors.Is(err, ErrSuperseded) || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	// The fault may be that ctx ran out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), asideTimeout)
	defer cancel()
	if failed := p.faults.Report(ctx, topic, err, p.Now()); failed != nil {
		p.Log.Warn("could not record a fault for the status", "error", failed)
	}
	return err
}

// asideTimeout bounds the calls that serve only the status.
const asideTimeout = 5 * time.Second

// each calls do for every item, several at once, and joins the errors.
func each[T any](p *Pipeline, items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(p.Tuning.Workers)
	for i, item := range items {
		if p.Tuning.Workers == 1 || len(items) == 1 {
			errs[i] = do(item)
			continue
		}
		group.Go(func() error {
			errs[i] = do(item)
			return nil
		})
	}
	return errors.Join(append(errs, group.Wait())...)
}
