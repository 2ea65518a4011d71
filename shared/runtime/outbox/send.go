package outbox

import (
	"context"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// send writes rows, and then records that the queue is delivered up to after.
func (q *queue) send(ctx context.Context, rows []state.Row, file sink.File, after state.Cursor) error {
	oldest := rows[0].Arrival
	if oldest < q.instance.Started && !q.tried {
		q.earlier.Suspect(q.instance.LatestArrival())
	}
	q.tried = true
	q.earlier.Begin(q.instance, oldest)

	outcomes, err := q.write(ctx, rows, file)
	if err == nil {
		err = q.recordDelivery(ctx, after, q.restUntil(len(rows)), outcomes)
	}
	q.earlier.End(q.instance, err)
	return err
}

// write gives the sink the rows that are not dead letters already.
func (q *queue) write(ctx context.Context, rows []state.Row, file sink.File) (state.Outcomes, error) {
	label, err := q.label(ctx)
	if err != nil {
		return state.Outcomes{}, err
	}
	batch := &sink.Batch{Stream: q.name, Rows: make([]sink.Row, 0, len(rows)), File: file, Label: label}
	sources := make([]*state.Row, 0, len(rows))
	for i := range rows {
		row := q.sinkRow(&rows[i])
		isLetter, err := q.isLetter(ctx, &row)
		if err != nil {
			return state.Outcomes{}, err
		}
		if !isLetter {
			batch.Rows = append(batch.Rows, row)
			sources = append(sources, &rows[i])
		}
	}

	bad := len(rows) - len(batch.Rows)
	letters := q.instance.Letters.NewReader()
	started := map[stream.Position]*deadletter.Letter{} // so that the rows of one event share it
	letterOf := func(ctx context.Context, i int) (*deadletter.Letter, error) {
		bad++
		row := sources[i]
		if row.Letter != "" {
			return letters.Get(ctx, row.Letter)
		}
		if started[row.Position] == nil {
			letter, err := q.origin.letter(ctx, q.flow, row)
			if err != nil {
				return nil, err
			}
			started[row.Position] = letter
		}
		return new(*started[row.Position]), nil
	}
	if len(batch.Rows) > 0 {
		err = q.set.Write(ctx, q.flow, batch, letterOf)
	}
	return state.NewOutcomes(len(rows)-bad, bad, q.instance.Now()), err
}

// isLetter reports whether an earlier try made a dead letter of a row.
func (q *queue) isLetter(ctx context.Context, row *sink.Row) (bool, error) {
	if isReplayed(row) {
		return q.instance.Letters.Has(ctx, letterID(q.flow, row))
	}
	if !q.earlier.Covers(row.At.Enqueued) {
		if err := q.earlier.Load(ctx, q.instance, q.name, row.At.Enqueued); err != nil {
			return false, err
		}
	}
	return q.earlier.Any() && q.earlier.Has(letterID(q.flow, row)), nil
}

func (q *queue) sinkRow(row *state.Row) sink.Row {
	at := q.origin.position(row)
	origin := sink.Origin{Source: q.name, Position: at, Part: row.Part, Index: row.Index}
	if row.Source != "" {
		// A replayed row keeps the origin, and so the id, that it first had.
		origin.Source = row.Source
		origin.Position = row.Position
	}
	place := stream.Position{Sequence: row.Number, Enqueued: row.Arrival}
	data := row.Data
	if !q.flow.Traits.ByColumn && !q.flow.IsCapture() {
		data = value.RowJSON(data) // the output may have had another format when the row was queued
	}
	return sink.Row{Data: data, Time: row.Time, At: at, Origin: origin, Place: place}
}

func (q *queue) recordDelivery(
	ctx context.Context, after state.Cursor, notBefore value.Time, outcomes state.Outcomes,
) error {
	return q.journal.Update(ctx, func(next *state.Entry) error {
		stored := next.Queues[q.flow.Queue]
		if stored.Delivered.Rows >= after.Rows {
			return state.ErrUnchanged
		}
		stored.Delivered = after
		stored.NotBefore = notBefore
		stored.Outcomes = stored.Outcomes.Then(outcomes)
		if stored.Claim.Holder == q.instance.ID {
			stored.Claim = state.Claim{}
		}
		next.Queues[q.flow.Queue] = stored
		q.set.Claim(next, q.flow)
		return nil
	})
}

// restUntil shares a service's rate limit evenly among the outboxes that write to it.
func (q *queue) restUntil(rows int) value.Time {
	if q.flow.Traits.Pause == nil {
		return 0
	}
	outboxes := time.Duration(q.origin.outboxes(q.flow))
	return q.instance.Now().Add(q.flow.Traits.Pause(rows) * outboxes)
}
