package sinktest

import (
	"context"
	"fmt"
	"testing"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// Columns declares, as job.yaml does, the columns of the suite's rows. A keyed
// output is keyed by k, and g suits a partition key.
const Columns = `{k: nvarchar(40), g: nvarchar(40), n: bigint, s: nvarchar(100), t: nvarchar(40), b: bit}`

// Selected are the names in Columns.
var Selected = []string{"k", "g", "n", "s", "t", "b"}

// Row returns the suite's row number n, whose values are hard to keep.
func Row(n int) string {
	const (
		hardText   = `"é😀 \"q\" \\ \n,<]]>'; DROP TABLE x;--"`
		timeAsText = `"2026-01-02T03:04:05.5+05:30"`
	)
	group := []string{"en", "日本", "o'😀"}[n%3]
	oddNumber := value.MaxExactInteger + 1 + 2*n // a double would round it
	return fmt.Sprintf(`{"k":"k'\"%d","g":%q,"n":%d,"s":%s,"t":%s,"b":%t}`,
		n, group, oddNumber, hardText, timeAsText, n%2 == 0)
}

// Rows returns the suite's rows from one number up to another.
func Rows(from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, Row(n))
	}
	return rows
}

// A Batch is a [sink.Batch] that keeps its rejections.
type Batch struct {
	sink.Batch
	Rejected []sink.Rejection
}

// Epoch is the time of the event with sequence number zero: 2 January 2026.
const Epoch value.Time = 1767312000 * value.TicksPerSecond

const (
	rowsPerEvent  = 2
	eventInterval = value.TicksPerSecond / 1000
)

// NewBatch returns rows as two to an event, from the sequence number first on.
func NewBatch(first int, rows ...string) *Batch {
	b := &Batch{}
	b.Stream = "hub/0"
	b.File = sink.File{Number: int64(first), Time: Epoch + value.Time(first)*value.TicksPerSecond}
	b.Reject = func(_ context.Context, rejections []sink.Rejection) error {
		b.Rejected = append(b.Rejected, rejections...)
		return nil
	}
	for i, row := range rows {
		sequence := first + i/rowsPerEvent
		at := stream.Position{Sequence: int64(sequence), Enqueued: Epoch + value.Time(sequence)*eventInterval}
		origin := sink.Origin{Source: "hub/0", Position: at, Index: i % rowsPerEvent}
		b.Rows = append(b.Rows, sink.Row{Data: []byte(row), Time: at.Enqueued, At: at, Origin: origin})
	}
	return b
}

// WriteTo writes the batch, and fails the test if that fails.
func (b *Batch) WriteTo(t testing.TB, s sink.Sink) *Batch {
	t.Helper()
	if err := s.Write(t.Context(), &b.Batch); err != nil {
		t.Errorf("write: %v", err)
	}
	return b
}

// WriteUntilDone offers a batch again after each error, as the host does, up to five times.
func WriteUntilDone(t testing.TB, s sink.Sink, b *Batch) {
	t.Helper()
	var err error
	for range 5 {
		err = s.Write(t.Context(), &b.Batch)
		if err == nil {
			return
		}
	}
	t.Fatal(err)
}

// ReadAll returns what a [sink.Reader] holds.
func ReadAll(t testing.TB, s sink.Sink) (rows []string) {
	t.Helper()
	err := s.(sink.Reader).Read(t.Context(), func(row []byte) error {
		rows = append(rows, string(row))
		return nil
	})
	if err != nil {
		t.Fatalf("read: %v", err)
	}
	return rows
}
