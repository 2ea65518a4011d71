package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

const (
	lettersPerCommit = 200
	// replayPartition orders replayed events among the hub's in a merge.
	replayPartition = -1
)

// A ReplayResult says what became of the dead letters.
type ReplayResult struct {
	Replayed int    `json:"replayed"`
	Kept     []Kept `json:"kept"`
}

// Kept is a dead letter that stays one.
type Kept struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Replay runs dead letters again, all of them if ids is empty, into the outputs
// that missed them.
//
// The rows and the letters' ids go into one commit, so each letter is replayed
// once, whatever crashes or runs beside it. A row that its output refuses
// again becomes a new letter.
func (p *Pipeline) Replay(ctx context.Context, ids []string) (ReplayResult, error) {
	p.merger.mu.Lock()
	defer p.merger.mu.Unlock()
	var result ReplayResult
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
		var err error
		if ids, err = p.letters.IDs(ctx); err != nil {
			return result, err
		}
	}
	for {
		chunk := ids[:min(len(ids), lettersPerCommit)]
		part, err := p.replayChunk(ctx, chunk)
		if err != nil {
			p.merger.state = nil
		}
		if errors.Is(err, errStale) && ctx.Err() == nil {
			continue
		} else if err != nil {
			return result, err
		}
		result.Replayed, result.Kept = result.Replayed+part.Replayed, append(result.Kept, part.Kept...)
		if ids = ids[len(chunk):]; len(ids) == 0 {
			break
		}
	}
	if err := p.closeLetters(ctx); err != nil || p.Guest {
		return result, err
	}
	if err := p.drain(ctx, p.commits, false); err != nil {
		return result, fmt.Errorf("the replayed rows are stored, and the job will deliver them: %w", err)
	}
	return result, nil
}

func (p *Pipeline) replayChunk(ctx context.Context, ids []string) (ReplayResult, error) {
	var result ReplayResult
	if _, err := p.commits.chain.Refresh(ctx); err != nil {
		return result, err
	}
	generation, err := p.generation(ctx)
	if err != nil {
		return result, err
	}
	views, err := p.survey(ctx)
	if err != nil {
		return result, err
	}
	version := p.commits.chain.Head().Merge.Version
	o, err := p.operators(ctx, views)
	if err != nil {
		return result, p.staleOr(ctx, err, version)
	}
	// Any replay that commits after the operators' version fails this one's
	// commit, and any that came before is closed here.
	if err := p.closeLetters(ctx); err != nil {
		return result, err
	}

	r := replay{Pipeline: p, operators: o, current: generation, rows: map[*flow]*state.RowWriter{}}
	var replayed []state.Replayed
	for _, id := range ids {
		if done, err := p.letters.IsReplayed(ctx, id); err != nil {
			return result, err
		} else if done {
			continue
		}
		letter, err := p.letters.Get(ctx, id)
		if err != nil {
			return result, err
		}
		landed, remains, err := r.letter(ctx, letter)
		if err != nil {
			return result, err
		}
		if landed {
			replayed = append(replayed, state.Replayed{ID: id, Remains: remains})
		}
		if len(remains) == 0 {
			result.Replayed++
		} else {
			result.Kept = append(result.Kept, Kept{id, remains[0].Reason})
		}
	}
	if len(replayed) == 0 {
		return result, nil
	}
	return result, p.commit(ctx, o, false, func(next *state.Entry) {
		next.Merge.Replayed = replayed
		for _, f := range p.flows {
			if rows := r.rows[f]; rows != nil {
				next.Enqueue(f.queue, rows)
			}
		}
	})
}

// closeLetters takes off the list the letters that the last replay committed,
// after making new ones for what their outputs still miss.
func (p *Pipeline) closeLetters(ctx context.Context) error {
	return each(p, p.commits.chain.Head().Merge.Replayed, func(replayed state.Replayed) error {
		if done, err := p.letters.IsReplayed(ctx, replayed.ID); err != nil || done {
			return err
		}
		letter, err := p.letters.Get(ctx, replayed.ID)
		if err != nil {
			return err
		}
		for i, remain := range replayed.Remains {
			rest := *letter
			rest.ID, rest.Stage, rest.Reason = letter.ID+"_"+strconv.Itoa(i), deadletter.Query, remain.Reason
			rest.Outputs, rest.Part = []string{remain.Output}, remain.Part
			if _, err := p.letters.Put(ctx, &rest); err != nil {
				return err
			}
		}
		return p.letters.MarkReplayed(ctx, letter)
	})
}

// A replay gathers the rows of one commit.
type replay struct {
	*Pipeline
	operators *operators
	current   *state.Generation
	rows      map[*flow]*state.RowWriter
}

// letter runs one letter, and reports whether any of it is dealt with, and what is not.
func (r *replay) letter(ctx context.Context, letter *deadletter.Letter) (landed bool, remains []state.Remain, err error) {
	keep := func(reason string) (bool, []state.Remain, error) { return false, []state.Remain{{Reason: reason}}, nil }
	var flows []*flow
	for _, name := range letter.Outputs {
		if i := slices.IndexFunc(r.flows, func(f *flow) bool { return f.Name == name && f.statement != nil }); i >= 0 {
			flows = append(flows, r.flows[i])
		}
	}
	input := slices.IndexFunc(r.Inputs, func(in Input) bool { return in.Name == letter.Input })
	switch {
	case len(flows) == 0:
		return keep("the job no longer has its output")
	case letter.Stage == deadletter.Step:
		return keep("its window, join or pattern has closed")
	case letter.Row != nil && (letter.Event == nil || input < 0 || flows[0].route == merged):
		r.add(flows[0], letter, state.Row{Data: letter.Row, Time: value.TimeOf(letter.RowTime), Part: letter.Part, Index: letter.Index})
		return true, nil, nil
	case letter.Event == nil || input < 0:
		return keep("the job no longer has its input")
	}

	w := r.workspace(ctx, input)
	defer r.release(w)
	if w.lane, err = r.lane(input, letter.Partition); err != nil {
		return false, nil, err
	}
	parts, err := w.decoder.Decode(letter.Body())
	if err != nil {
		return keep(err.Error())
	}
	w.describe(&stream.Event{
		Position: stream.Position{Sequence: letter.Sequence, Enqueued: value.TimeOf(letter.Enqueued)},
		Offset:   letter.Offset, PartitionKey: letter.PartitionKey, Properties: letter.Properties, System: letter.System,
	})
	for part, slots := range parts {
		if letter.Stage != deadletter.Decode && part != letter.Part {
			continue
		}
		w.event.Part = part
		for _, reader := range w.readers {
			if !slices.Contains(flows, reader.flow) {
				continue
			}
			if err := r.run(w, reader, slots, letter); err != nil {
				remains = append(remains, state.Remain{Output: reader.Name, Part: part, Reason: err.Error()})
			} else {
				landed = true
			}
		}
	}
	if !landed && remains == nil {
		return keep("its output no longer reads that event")
	}
	return landed, remains, w.tables.err
}

var errWindowClosed = errors.New("its window has closed")

// run takes one part of a letter's event through one statement.
func (r *replay) run(w *workspace, reader *reader, slots []value.Value, letter *deadletter.Letter) error {
	reader.resetRows()
	if err := reader.engine.SetClock(nil); err != nil {
		return err
	}
	if err := reader.engine.Push(slots, &w.event, &reader.rows); err != nil {
		return err
	}
	if reader.route != merged {
		for i, t := range reader.rows.Times {
			if letter.Stage != deadletter.Output || i == letter.Index {
				r.add(reader.flow, letter, state.Row{Data: reader.row(i), Time: t, Part: w.event.Part, Index: i})
			}
		}
		return nil
	}

	at := reader.engine.Earliest()
	cut := reader.engine.Flush(nil)
	if len(cut) == 0 {
		return nil
	}
	if flow := r.current.Flows[reader.Name]; flow.Born > letter.Generation {
		// The statement was rebuilt since, and read this event from the hub.
		if !openAt(reader.statement.NewMerge(w.tables.at), flow.From, at) {
			return errWindowClosed
		}
		return nil
	}
	merge := r.operators.flows[slices.Index(r.stateful, reader.flow)].engine
	if !merge.Accepts(at) {
		return errWindowClosed
	}
	r.operators.irregular = true
	return merge.Add(w.input, replayPartition, cut)
}

// openAt reports whether an event stamped t could still count in an empty merge at a watermark.
func openAt(merge *engine.Merge, watermark, t value.Time) bool {
	merge.Advance(watermark, &mergeFlow{firstRow: value.MaxTime})
	return merge.Accepts(t)
}

// add queues a row under the origin that it would have had, so that it keeps its id.
func (r *replay) add(f *flow, letter *deadletter.Letter, row state.Row) {
	row.Source, row.Letter = letter.Source, letter.ID
	row.Position = stream.Position{Sequence: letter.Sequence, Enqueued: value.TimeOf(letter.Enqueued)}
	if r.rows[f] == nil {
		r.rows[f] = new(state.RowWriter)
	}
	r.rows[f].Add(&row)
}
