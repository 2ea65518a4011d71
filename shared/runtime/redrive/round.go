package redrive

import (
	"context"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/merge"
	"sluice/shared/runtime/state"
)

// A round gathers the letters of one commit.
type round struct {
	*Redriver
	generation *state.Generation
	amendment  *merge.Amendment
	letters    *deadletter.Reader
	readers    map[int]*reader // by input

	result   Result
	replayed []state.Replayed
}

// An outcome is what came of one letter.
type outcome struct {
	landed  bool           // some of it is dealt with
	remains []state.Remain // what is not
}

func kept(reason string) outcome { return outcome{remains: []state.Remain{{Reason: reason}}} }

func (r *round) take(ctx context.Context, id string) error {
	if closed, err := r.Instance.Letters.DropIfReplayed(ctx, id); err != nil || closed {
		return err
	}
	letter, err := r.letters.Get(ctx, id)
	if err != nil {
		return err
	}
	outcome, err := r.run(ctx, letter)
	if err != nil {
		return err
	}

	if outcome.landed {
		r.replayed = append(r.replayed, state.Replayed{ID: id, Remains: outcome.remains})
	}
	if len(outcome.remains) == 0 {
		r.result.Replayed++
	} else {
		r.result.Kept = append(r.result.Kept, Kept{id, outcome.remains[0].Reason})
	}
	return nil
}

// run takes a letter's event through today's query or, if only its row can be used, offers that again.
func (r *round) run(ctx context.Context, letter *deadletter.Letter) (outcome, error) {
	missed := slices.DeleteFunc(slices.Clone(r.Job.Flows), func(f *flow.Flow) bool {
		return f.IsCapture() || !slices.Contains(letter.Outputs, f.Name)
	})
	input := slices.IndexFunc(r.Job.Inputs, func(in flow.Input) bool { return in.Name == letter.Input })
	hasEvent := letter.Event != nil && input >= 0

	switch {
	case len(missed) == 0:
		return kept("the job no longer has its output"), nil
	case letter.Stage == deadletter.Step:
		return kept("its window, join or pattern has closed"), nil
	case letter.Row != nil && (!hasEvent || missed[0].IsStateful()):
		row := state.Row{Data: letter.Row, Time: value.TimeOf(letter.RowTime), Part: letter.Part, Index: letter.Index}
		r.addRow(missed[0], letter, row)
		return outcome{landed: true}, nil
	case !hasEvent:
		return kept("the job no longer has its input"), nil
	}

	if r.readers[input] == nil {
		r.readers[input] = r.newReader(input)
	}
	return r.readers[input].read(ctx, letter, missed)
}

// addRow queues a row under the origin that it would have had, so that it keeps its id.
func (r *round) addRow(f *flow.Flow, letter *deadletter.Letter, row state.Row) {
	row.Source = letter.Source
	row.Position = letter.Position()
	row.Letter = letter.ID
	r.amendment.AddRow(f, &row)
}
