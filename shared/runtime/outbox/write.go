package outbox

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
)

const writeTimeout = time.Minute

// A LetterOf starts the dead letter of a batch's row with what is known of its event.
type LetterOf = func(ctx context.Context, row int) (*deadletter.Letter, error)

// Write gives a batch to a flow's sink, and makes dead letters of the rows that it refuses.
func (s *Set) Write(ctx context.Context, f *flow.Flow, batch *sink.Batch, letterOf LetterOf) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()

	rejected := map[int]bool{}
	batch.Reject = func(ctx context.Context, rejections []sink.Rejection) error {
		for _, rejection := range rejections {
			rejected[rejection.Index] = true
		}
		return s.reject(ctx, f, batch.Rows, rejections, letterOf)
	}
	began := s.Instance.Clock()
	err := s.writeWatched(ctx, f, batch)
	took := s.Instance.Clock().Sub(began)

	name := f.Name
	if f.IsCapture() {
		name = f.Queue // an output can have the input's name
	}
	s.Instance.Observer.Wrote(s.Instance.Job, name, without(batch.Rows, rejected), took, err)
	if err != nil {
		return fmt.Errorf("output %s: %w", f.Name, err)
	}
	return nil
}

func without(rows []sink.Row, rejected map[int]bool) []sink.Row {
	if len(rejected) == 0 {
		return rows
	}
	var kept []sink.Row
	for i, row := range rows {
		if !rejected[i] {
			kept = append(kept, row)
		}
	}
	return kept
}

func (s *Set) reject(
	ctx context.Context, f *flow.Flow, rows []sink.Row, rejections []sink.Rejection, letterOf LetterOf,
) error {
	letters := make([]*deadletter.Letter, len(rejections))
	for i, rejection := range rejections {
		row := &rows[rejection.Index]
		if f.Stop {
			where := fmt.Sprintf("a row from %s, number %d", row.Origin.Source, row.Origin.Sequence)
			return f.Stopped(where, rejection.Reason)
		}
		letter, err := letterOf(ctx, rejection.Index)
		if err != nil {
			return err
		}
		letter.Reason = rejection.Reason
		addRow(letter, f, row)
		letters[i] = letter
	}
	return s.Instance.PutLetters(ctx, letters)
}

// addRow makes letter that of a refused row.
func addRow(letter *deadletter.Letter, f *flow.Flow, row *sink.Row) {
	place(letter, f, row)
	letter.ID = letterID(f, row)
	if !f.IsCapture() {
		letter.Row = bytes.Clone(row.JSON())
		letter.RowTime = row.Time.Std()
	}
}

// place sets the fields of a letter that say which row it is.
func place(letter *deadletter.Letter, f *flow.Flow, row *sink.Row) {
	letter.Stage = deadletter.Output
	letter.Outputs = []string{f.Name}
	letter.Source = row.Origin.Source
	letter.Sequence = row.Origin.Sequence
	letter.Enqueued = row.Origin.Enqueued.Std()
	letter.Part = row.Origin.Part
	letter.Index = row.Origin.Index
}

func letterID(f *flow.Flow, row *sink.Row) string {
	var letter deadletter.Letter
	place(&letter, f, row)
	if isReplayed(row) {
		// The row's first letter is closed for good, so this one needs another id.
		return fmt.Sprintf("%s_r%d", letter.Name(), row.At.Sequence)
	}
	return letter.Name()
}

func isReplayed(row *sink.Row) bool { return row.At != row.Origin.Position }

// writeWatched tells the status of a write that hangs, long before the write gives up.
func (s *Set) writeWatched(ctx context.Context, f *flow.Flow, batch *sink.Batch) error {
	in, topic := s.Instance, state.NewTopic(state.TopicOutput, f.Name)
	reported := make(chan struct{})
	watchdog := time.AfterFunc(in.Tuning.HangAfter, func() {
		defer close(reported)
		_ = in.Report(ctx, topic, fmt.Errorf("a write has had no answer for %s", in.Tuning.HangAfter))
	})

	err := f.Sink.Write(ctx, batch)
	if !watchdog.Stop() {
		<-reported
		return in.Report(ctx, topic, err)
	}
	return err
}

// removed is the sink of an output that a redeploy took away.
type removed struct{}

func (removed) Traits() sink.Traits         { return sink.Traits{Delivery: sink.Cursor, MaxRows: 500} }
func (removed) Check(context.Context) error { return nil }
func (removed) Close() error                { return nil }

func (removed) Write(ctx context.Context, batch *sink.Batch) error {
	const reason = "a redeploy removed the output, or changed its type, before the row was delivered"
	rejections := make([]sink.Rejection, len(batch.Rows))
	for i := range rejections {
		rejections[i] = sink.Rejection{Index: i, Reason: reason}
	}
	return batch.Reject(ctx, rejections)
}
