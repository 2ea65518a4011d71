package ingest

import (
	"context"

	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// A directRoute writes its rows to the sink inside the invocation. It has no
// mark, and nothing for a segment: its sink drops repeats.
type directRoute struct {
	*statement
	active  bool
	rows    []sink.Row      // their data is in the lane's rows
	sources []*stream.Event // of each row
}

func (r *directRoute) begin(only []*flow.Flow) error {
	r.active = only == nil
	r.setBounds()
	r.rows = r.rows[:0]
	clear(r.sources)
	r.sources = r.sources[:0]
	return r.reset(state.Progress{})
}

func (r *directRoute) offer(e *stream.Event) bool {
	return r.runs(r.active && e.Enqueued >= r.bounds.FirstEvent)
}

// Rows implements [driver.Receiver].
func (r *directRoute) Rows(first int) error {
	p := r.piece
	if err := p.loadEarlierLetters(); err != nil {
		return err
	}
	origin := sink.Origin{Source: p.partition.Name, Position: p.event.Position, Part: p.stage.Event.Part}
	for i := first; i < len(r.lane.Rows.Ends); i++ {
		origin.Index = i - first
		if !r.keeps(i, origin.Index) {
			continue
		}
		// If a later row moves the lane's buffer, Data keeps the old one.
		row := sink.Row{Data: r.lane.Row(i), Time: r.lane.Rows.Times[i], At: origin.Position, Origin: origin}
		r.rows = append(r.rows, row)
		r.sources = append(r.sources, p.event)
	}
	return nil
}

func (r *directRoute) write(ctx context.Context) error {
	if len(r.rows) == 0 {
		return nil
	}
	partition := r.piece.partition
	letterOf := func(_ context.Context, row int) (*deadletter.Letter, error) {
		r.good--
		r.bad++
		return r.piece.newLetter(r.sources[row], deadletter.Output, ""), nil
	}
	err := partition.ingest.Outputs.Write(ctx, r.flow, &sink.Batch{Stream: partition.Name, Rows: r.rows}, letterOf)
	if err != nil {
		return err // it is the batch's fault
	}
	// An earlier write may have hung.
	return partition.ingest.Instance.Report(ctx, state.NewTopic(state.TopicOutput, r.flow.Name), nil)
}

func (*directRoute) finish()            {}
func (*directRoute) moved() bool        { return false }
func (*directRoute) addTo(*state.Entry) {}
