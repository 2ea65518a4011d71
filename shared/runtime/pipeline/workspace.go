package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// A workspace runs one piece of a batch through an input's flows, in memory.
// It is reused, with its buffers, by any partition of that input.
type workspace struct {
	p       *Pipeline
	input   int
	decoder *format.Decoder
	readers []*reader
	tables  tables
	event   engine.Event
	scratch []byte

	lane       *lane
	head       *state.Entry
	generation *state.Generation
	live       bool // the events are the trigger's
	events     []stream.Event
	tally      tally
	counts     state.Counts // of this piece alone
	arrived    value.Time
	letters    []*deadletter.Letter
	size       int
}

// A reader is one flow's part of a workspace.
type reader struct {
	*flow
	engine *engine.Lane // nil for a capture

	id                   string
	active               bool // it is offered this piece
	takes                bool // it takes the current event
	changed              bool
	progress             state.Progress
	firstEvent, firstRow value.Time

	rows    engine.Rows
	direct  []sink.Row // their data is in rows
	sources []int      // each direct row's event
	queued  state.RowWriter
	cut     []byte
}

func (p *Pipeline) workspace(ctx context.Context, input int) *workspace {
	var w *workspace
	p.mu.Lock()
	if idle := p.idle[input]; len(idle) > 0 {
		w, p.idle[input] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	p.mu.Unlock()
	if w == nil {
		w = &workspace{p: p, input: input, decoder: format.NewDecoder(p.Program.Inputs[input].Shape, p.Inputs[input].Format)}
		for _, f := range p.flows {
			if !f.reads(input) {
				continue
			}
			r := &reader{flow: f}
			if f.statement != nil {
				r.engine = f.statement.NewLane(input, w.tables.at)
			}
			w.readers = append(w.readers, r)
		}
	}
	w.tables.use(ctx, p)
	return w
}

func (p *Pipeline) release(w *workspace) {
	const maxIdle = 4
	w.events, w.letters, w.event = nil, nil, engine.Event{}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[w.input]) < maxIdle {
		p.idle[w.input] = append(p.idle[w.input], w)
	}
}

func (w *workspace) begin(l *lane, head *state.Entry, generation *state.Generation, only []*flow) error {
	w.lane, w.head, w.generation, w.live = l, head, generation, only == nil
	w.tally, w.counts, w.arrived, w.letters, w.size = l.unrecorded, state.Counts{}, 0, nil, 0
	w.tally.mark = l.mark(head)
	for _, r := range w.readers {
		r.id = flowID(generation, r.flow)
		r.active, r.changed = w.live || slices.Contains(only, r.flow), false
		r.progress = state.Progress{}
		if r.route != direct {
			r.progress = progressOf(head, r.id)
		}
		r.firstEvent, r.firstRow = w.p.firstEvent(generation, r.flow), w.p.firstRow(generation, r.flow)
		r.resetRows()
		r.direct, r.sources, r.cut = r.direct[:0], r.sources[:0], r.cut[:0]
		r.queued.Reset()
		if r.engine != nil {
			r.engine.TakeCounts()
			if err := r.engine.SetClock(r.progress.Clock); err != nil {
				return fmt.Errorf("lane %s, output %s: %w", l.name, r.Name, err)
			}
		}
	}
	return nil
}

func (r *reader) resetRows() {
	r.rows.Lines, r.rows.Ends, r.rows.Times = r.rows.Lines[:0], r.rows.Ends[:0], r.rows.Times[:0]
}

// row returns the JSON of row i, without its newline.
func (r *reader) row(i int) []byte {
	start := 0
	if i > 0 {
		start = r.rows.Ends[i-1]
	}
	return r.rows.Lines[start : r.rows.Ends[i]-1]
}

// read takes events until the piece is full, and returns how many it took.
func (w *workspace) read(events []stream.Event) (int, error) {
	w.events = events
	n, limit := 0, w.p.Tuning.PieceBytes
	for ; n < len(events) && w.size < limit; n++ {
		if err := w.readEvent(n); err != nil {
			return 0, errors.Join(w.tables.err, err)
		}
	}
	if w.tables.err != nil {
		return 0, w.tables.err
	}
	var counts engine.Counts
	for _, r := range w.readers {
		if r.engine == nil {
			continue
		}
		// Statements on one input mostly see the same events as late.
		c := r.engine.TakeCounts()
		counts = engine.Counts{
			Late: max(counts.Late, c.Late), Early: max(counts.Early, c.Early),
			OutOfOrder: max(counts.OutOfOrder, c.OutOfOrder), Dropped: max(counts.Dropped, c.Dropped),
		}
		if r.changed {
			r.quiet(r.progress.Mark.Enqueued)
			if r.route == merged {
				r.cut = r.engine.Flush(r.cut)
			}
		}
	}
	if w.counts.Events > 0 {
		w.tally.at = w.p.now()
		w.counts.Add(state.Counts{Late: counts.Late, Early: counts.Early, OutOfOrder: counts.OutOfOrder, Dropped: counts.Dropped})
		w.tally.counts.Add(w.counts)
	}
	return n, nil
}

func (w *workspace) readEvent(i int) error {
	e := &w.events[i]
	fresh := w.live && !w.tally.mark.Covers(e.Position)
	if fresh {
		w.count(e.Position)
	}
	decode := false
	for _, r := range w.readers {
		if r.takes = r.offer(e.Position, fresh); !r.takes {
			continue
		}
		if r.engine != nil {
			decode = true
			continue
		}
		w.scratch = stream.AppendEvent(w.scratch[:0], e)
		r.queued.Add(&state.Row{Data: w.scratch, Time: e.Enqueued, Position: e.Position})
		w.size += len(w.scratch)
	}
	if !decode {
		return nil
	}

	parts, err := w.decoder.Decode(e.Body)
	if err != nil {
		return w.setAside(e, deadletter.Decode, 0, err, w.readers...)
	}
	w.describe(e)
	for part, slots := range parts {
		w.event.Part = part
		for _, r := range w.readers {
			if !r.takes || r.engine == nil {
				continue
			}
			if r.route == merged {
				w.size += len(e.Body) / len(parts) // at most, about
			}
			before := len(r.rows.Ends)
			if err := r.engine.Push(slots, &w.event, &r.rows); err != nil {
				if errors.Is(err, engine.ErrDropped) && w.p.Policy.Drop {
					continue // as the job asks
				}
				if err := w.setAside(e, deadletter.Query, part, err, r); err != nil {
					return err
				}
			} else if len(r.rows.Ends) > before {
				if err := w.recall(e.Enqueued); err != nil {
					return err
				}
				if kept := w.keepRows(r, before, i, part); fresh {
					w.counts.Rows += int64(kept)
				}
			}
		}
	}
	return nil
}

func (w *workspace) describe(e *stream.Event) {
	w.event = engine.Event{
		Source: w.p.Inputs[w.input].HubName, Partition: w.lane.number, Sequence: e.Sequence, Arrival: e.Enqueued,
		Offset: e.Offset, PartitionKey: e.PartitionKey, Properties: e.Properties, System: e.System,
	}
}

func (w *workspace) count(at stream.Position) {
	t := &w.tally
	if !t.unknown {
		w.counts.Missing += missing(t.mark, at)
	}
	t.mark, t.unknown, t.began = t.mark.Take(at), false, cmp.Or(t.began, at.Enqueued)
	w.counts.Events++
}

// offer moves the flow's mark past the event, and reports whether the flow
// should run on it. A direct flow has no mark here: its sink drops repeats.
func (r *reader) offer(at stream.Position, fresh bool) bool {
	if !r.active {
		return false
	}
	if r.route != direct {
		if r.progress.Mark.Covers(at) {
			return false
		}
		r.progress.Mark, r.changed = r.progress.Mark.Take(at), true
		r.progress.Live = r.progress.Live || fresh
	}
	return at.Enqueued >= r.firstEvent
}

// keepRows gives their origin to the rows from before on, which came from one
// part of one event.
func (w *workspace) keepRows(r *reader, before, event, part int) (kept int) {
	at := w.events[event].Position
	for i := before; i < len(r.rows.Ends); i++ {
		data, t := r.row(i), r.rows.Times[i]
		if t < r.firstRow || w.p.ended(t) || w.hasLetter(r.flow, at, part, i-before) {
			continue
		}
		kept++
		w.size += len(data) + rowOverhead
		if r.route == direct {
			// If a later row moves the lines, data keeps the old ones.
			origin := sink.Origin{Source: w.lane.name, Position: at, Part: part, Index: i - before}
			r.direct, r.sources = append(r.direct, sink.Row{Data: data, Time: t, At: at, Origin: origin}), append(r.sources, event)
		} else {
			r.queued.Add(&state.Row{Data: data, Time: t, Position: at, Part: part, Index: i - before})
		}
	}
	if r.route != direct {
		r.resetRows()
	}
	return kept
}

// rowOverhead is about what a row takes in memory besides its text.
const rowOverhead = 128

// quiet says that no event will arrive before arrival.
func (r *reader) quiet(arrival value.Time) {
	if r.engine != nil {
		r.engine.Quiet(arrival)
		r.progress.Clock, r.progress.Watermark = r.engine.Clock(), r.engine.Watermark()
	}
}

// addTo puts the flow's progress and work into a segment.
func (r *reader) addTo(next *state.Entry) {
	if r.route == direct {
		return
	}
	progress := r.progress
	if r.route == merged && progress.Since == 0 {
		progress.Since = next.Number
	}
	next.Lane.Flows[r.id] = progress
	next.Enqueue(r.queue, &r.queued)
	if len(r.cut) > 0 {
		next.Sections = append(next.Sections, state.Section{Name: r.id, Data: r.cut})
		next.Lane.LastPayload = next.Number
	}
}

func (w *workspace) changed() bool {
	return slices.ContainsFunc(w.readers, func(r *reader) bool { return r.changed })
}

func (w *workspace) directReaders() []*reader {
	return slices.DeleteFunc(slices.Clone(w.readers), func(r *reader) bool { return len(r.direct) == 0 })
}
