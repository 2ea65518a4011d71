package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// errStale says that another writer changed what some work was based on.
var errStale = errors.New("another instance got there first")

// A lane is one input partition.
type lane struct {
	*feed
	input     int
	partition string
	number    int
	stores    bool // some flow keeps its work here; otherwise the lane serves only the status

	mu         sync.Mutex // held while events are taken
	unrecorded tally      // of batches that had nothing to store
	version    int64      // the last that this process wrote
	beat       time.Time  // when it last tried to record progress
	resume     resume
	earlier    earlier
}

// A tally is the trigger's progress.
type tally struct {
	mark    stream.Mark
	unknown bool // another instance may have taken events after mark, unrecorded
	counts  state.Counts
	began   value.Time // when the first of these events arrived
	at      value.Time // of the last batch; 0 once recorded
}

// A resume is how much of a failed batch was done, so that one too large for
// its deadline still makes progress.
type resume struct {
	first, last stream.Position
}

// mark is the later of the recorded mark and this process's own.
func (l *lane) mark(head *state.Entry) stream.Mark {
	own, recorded := l.unrecorded.mark, head.Lane.Mark
	if own.Next > 0 && !recorded.Covers(stream.Position{Sequence: own.Next - 1, Enqueued: own.Enqueued}) {
		return own
	}
	return recorded
}

// accept makes a batch from the trigger durable.
func (p *Pipeline) accept(ctx context.Context, l *lane, events []stream.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := events[0].Position
	if l.stores {
		if err := p.prepareLane(ctx, l, first); err != nil {
			return err
		}
	} else {
		p.noticeOtherOwners(ctx, l, first)
	}
	if mark := l.mark(l.chain.Head()); missing(mark, first) > 0 && !l.unrecorded.unknown {
		err := p.readHub(ctx, l, mark.Enqueued, &first, func(events []stream.Event) error {
			_, err := p.take(ctx, l, events, nil)
			return err
		})
		if err != nil {
			return fmt.Errorf("the trigger skipped events before %d: %w", first.Sequence, err)
		}
	}

	done := 0
	if l.resume.first == first {
		for done < len(events) && events[done].Sequence <= l.resume.last.Sequence {
			done++
		}
	}
	taken, err := p.take(ctx, l, events[done:], nil)
	if done += taken; err != nil {
		if done > 0 {
			l.resume = resume{first, events[done-1].Position}
		}
		return err
	}
	l.resume = resume{}

	if !l.stores && p.Now().Sub(l.beat) >= p.Tuning.Heartbeat {
		if err := p.heartbeat(ctx, l); err != nil {
			p.Log.Warn("could not record progress for the status", "error", err)
		}
	}
	// A later deployment may write this output directly. Its mark would then
	// pass any rows that were acknowledged and are still queued.
	return p.drain(ctx, l.feed, true, events...)
}

// prepareLane brings the lane up to a batch that starts at first.
func (p *Pipeline) prepareLane(ctx context.Context, l *lane, first stream.Position) error {
	head, err := l.chain.Load(ctx)
	if err != nil {
		return err
	}
	// Another instance may have taken the events between. Dead letters are written
	// before a stale record is found out, so they must not rest on an old clock.
	if mark := head.Lane.Mark; first.Sequence != mark.Next && !mark.Covers(first) {
		if _, err := l.chain.Refresh(ctx); err != nil {
			return err
		}
	}
	if err := p.checkBacklog(ctx, l.feed); err != nil {
		return err
	}
	return p.rebuild(ctx, l, &first)
}

// noticeOtherOwners decides whether a jump in the sequence is a gap. A lane
// that stores nothing has only its heartbeats, and a new owner writes one at once.
func (p *Pipeline) noticeOtherOwners(ctx context.Context, l *lane, first stream.Position) {
	own := l.unrecorded.mark
	if own.Next > 0 && missing(own, first) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, asideTimeout)
	defer cancel()
	if head, err := l.chain.Refresh(ctx); err != nil || own.Next == 0 || head.Lane.Version != l.version {
		l.unrecorded.unknown, l.beat = true, time.Time{}
	}
}

// missing is the number of events between the mark and the one at p.
func missing(mark stream.Mark, p stream.Position) int64 {
	switch {
	case mark.Next == 0 || mark.Covers(p):
		return 0
	case p.Sequence < mark.Next: // the hub was recreated
		return p.Sequence
	}
	return p.Sequence - mark.Next
}

// take runs events through the flows in only, or through all if it is nil, a
// piece at a time. It returns how many are durable.
func (p *Pipeline) take(ctx context.Context, l *lane, events []stream.Event, only []*flow) (int, error) {
	w := p.workspace(ctx, l.input)
	defer p.release(w)
	done := 0
	for done < len(events) {
		if err := ctx.Err(); err != nil {
			return done, err
		}
		if err := p.begin(ctx, w, l, only); err != nil {
			return done, err
		}
		n, err := w.read(events[done:])
		if err != nil {
			return done, err
		}
		// Dead letters come before any mark that passes them.
		if err := p.putLetters(ctx, w.letters); err != nil {
			return done, err
		}
		if err := each(p, w.directReaders(), func(r *reader) error { return p.writeDirect(ctx, w, r) }); err != nil {
			return done, err
		}
		if w.changed() {
			err = p.record(ctx, w)
		} else if only == nil {
			l.unrecorded = w.tally
		}
		if errors.Is(err, errStale) {
			continue // the marks skip what the other writer covered
		} else if err != nil {
			return done, err
		}
		if w.counts.Missing > 0 {
			p.Log.Warn("gap in the sequence: events are missing from the hub", "partition", l.name, "missing", w.counts.Missing)
		}
		if done += n; w.counts.Events > 0 {
			p.Observer.Took(p.Name, p.Inputs[l.input].Name, l.partition, w.counts, p.Now().Sub(events[done-1].Enqueued.Std()))
		}
	}
	return done, nil
}

// begin readies w for work on the lane's head.
func (p *Pipeline) begin(ctx context.Context, w *workspace, l *lane, only []*flow) error {
	var generation *state.Generation
	head := l.chain.Head()
	if l.stores || p.StartNow {
		var err error
		if generation, err = p.generationOf(ctx, head); err != nil {
			return err
		}
	}
	return w.begin(l, head, generation, only)
}

// record creates the lane's next segment from the workspace.
func (p *Pipeline) record(ctx context.Context, w *workspace) error {
	l := w.lane
	err := l.chain.Update(ctx, func(next *state.Entry) error {
		if next.Lane.Version != w.head.Lane.Version {
			return errStale
		}
		lane := &next.Lane
		lane.Version, lane.Generation = lane.Version+1, w.generation.Number
		lane.Mark, lane.Arrived = w.tally.mark, max(lane.Arrived, w.arrived, w.tally.mark.Enqueued)
		lane.LastBatch = max(lane.LastBatch, w.tally.at)
		lane.Began = cmp.Or(lane.Began, w.tally.began)
		lane.Counts.Add(w.tally.counts)
		clear(lane.Flows) // those of earlier generations end here
		for _, r := range w.readers {
			r.addTo(next)
			p.claimQueue(next, r.flow)
		}
		return nil
	})
	if err == nil {
		l.unrecorded, l.version = tally{mark: w.tally.mark}, w.head.Lane.Version+1
	}
	return err
}

// heartbeat records the progress of batches that had nothing to store.
func (p *Pipeline) heartbeat(ctx context.Context, l *lane) error {
	if l.unrecorded.at == 0 {
		return nil
	}
	l.beat = p.Now()
	ctx, cancel := context.WithTimeout(ctx, asideTimeout)
	defer cancel()
	w := p.workspace(ctx, l.input)
	defer p.release(w)
	head, err := l.chain.Refresh(ctx)
	if err != nil {
		return err
	}
	generation, err := p.generationOf(ctx, head)
	if err != nil {
		return err
	}
	if err := w.begin(l, head, generation, nil); err != nil {
		return err
	}
	if err := p.record(ctx, w); !errors.Is(err, errStale) {
		return err
	}
	return nil // the next one carries these counts too
}

// trim deletes the segments that neither a queue nor the merge needs.
func (p *Pipeline) trim(ctx context.Context, l *lane) error {
	head := l.chain.Head()
	through := head.DeliveredThrough()
	snapshot := p.commits.chain.Head().Merge.Snapshot.Lanes[l.name].Segment
	for _, progress := range head.Lane.Flows {
		if progress.Since > 0 {
			through = min(through, max(snapshot, progress.Since-1))
		}
	}
	return l.chain.Trim(ctx, through)
}
