// Package sinktest is the one test suite of every [sink.Sink], and the place
// where each output, embedded and real, is put through it.
package sinktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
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

// A Subject is a new, empty destination.
type Subject struct {
	// Open returns a sink of its own each time, as another instance would have.
	Open func() sink.Sink
	// Rows returns what the destination holds, as JSON objects.
	Rows func() []string
	// Bad is a row that the output must reject.
	Bad   string
	Keyed bool
}

// Run tests an output. newSubject is called for each test.
func Run(t *testing.T, newSubject func(t *testing.T) Subject) {
	for name, test := range map[string]func(*testing.T, Subject){
		"values arrive as they were sent":         values,
		"a repeat adds nothing":                   repeats,
		"a recreated hub is no repeat":            recreated,
		"a bad row spoils no other":               badRows,
		"an older row never replaces a newer one": staleWriters,
	} {
		t.Run(name, func(t *testing.T) { test(t, newSubject(t)) })
	}
}

// Row returns the suite's row number n, whose values are hard to keep.
func Row(n int) string {
	return fmt.Sprintf(`{"k":"k'\"%d","g":%q,"n":%d,"s":"é😀 \"q\" \\ \n,<]]>'; DROP TABLE x;--","t":"2026-01-02T03:04:05.5+05:30","b":%t}`,
		n, []string{"en", "日本", "o'😀"}[n%3], 1<<53+1+2*n, n%2 == 0)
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

// NewBatch returns rows as two to an event, from the sequence number first on.
func NewBatch(first int, rows ...string) *Batch {
	b := &Batch{Batch: sink.Batch{Stream: "hub/0", File: sink.File{Number: int64(first), Time: Epoch + value.Time(first)*value.TicksPerSecond}}}
	b.Reject = func(_ context.Context, rejections []sink.Rejection) error {
		b.Rejected = append(b.Rejected, rejections...)
		return nil
	}
	for i, row := range rows {
		at := stream.Position{Sequence: int64(first + i/2), Enqueued: Epoch + value.Time(first+i/2)*10_000}
		b.Rows = append(b.Rows, sink.Row{Data: []byte(row), Time: at.Enqueued, At: at, Origin: sink.Origin{Source: "hub/0", Position: at, Index: i % 2}})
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

// Expect compares rows in any order by the text of the suite's columns, since a
// service may add columns, or hold a number as text.
func Expect(t testing.TB, got, want []string) {
	t.Helper()
	texts := func(rows []string) (texts []string) {
		for _, row := range rows {
			var cells []string
			for _, name := range Selected {
				cells = append(cells, sink.AsText(value.RawComposite(value.Record, []byte(row), true).Field(name)).Text())
			}
			texts = append(texts, strings.Join(cells, "|"))
		}
		slices.Sort(texts)
		return append(texts, "the end")
	}
	gotTexts, wantTexts := texts(got), texts(want)
	for i := range gotTexts {
		if gotTexts[i] != wantTexts[i] {
			t.Fatalf("got %d rows, want %d; the first that differs is\n%.300q, want\n%.300q", len(got), len(want), gotTexts[i], wantTexts[i])
		}
	}
}

func values(t *testing.T, s Subject) {
	out := s.Open()
	if err := out.Check(t.Context()); err != nil {
		t.Fatalf("check: %v", err)
	}
	NewBatch(0).WriteTo(t, out)
	Expect(t, s.Rows(), nil)
	if b := NewBatch(0, Rows(0, 330)...).WriteTo(t, out); len(b.Rejected) > 0 {
		t.Errorf("rejected %v", b.Rejected[0])
	}
	Expect(t, s.Rows(), Rows(0, 330))
}

func repeats(t *testing.T, s Subject) {
	ends := []int{20, 20, 20, 20}
	switch s.Open().Traits().Delivery {
	case sink.Cursor:
		t.Skip("its caller keeps it from repeats")
	case sink.Idempotent:
		ends = []int{20, 6, 14, 20}
	}
	var owners sync.WaitGroup
	for _, end := range ends {
		out := s.Open()
		owners.Go(func() {
			NewBatch(0, Rows(0, end)...).WriteTo(t, out)
			NewBatch(end/2, Rows(end, 40)...).WriteTo(t, out)
		})
	}
	owners.Wait()
	NewBatch(0, Rows(0, 20)...).WriteTo(t, s.Open())
	Expect(t, s.Rows(), Rows(0, 40))
}

func recreated(t *testing.T, s Subject) {
	out := s.Open()
	NewBatch(0, Rows(0, 10)...).WriteTo(t, out)
	anew := NewBatch(100, Rows(10, 14)...)
	anew.File.Number = 0
	for i := range anew.Rows {
		anew.Rows[i].At.Sequence -= 100
		anew.Rows[i].Origin.Sequence -= 100
	}
	anew.WriteTo(t, out)
	Expect(t, s.Rows(), Rows(0, 14))
}

func badRows(t *testing.T, s Subject) {
	out, rows := s.Open(), slices.Concat(Rows(0, 3), []string{s.Bad}, Rows(3, 7), []string{s.Bad})
	full, unheard := errors.New("the dead letters cannot be written"), NewBatch(0, rows...)
	unheard.Reject = func(context.Context, []sink.Rejection) error { return full }
	if err := out.Write(t.Context(), &unheard.Batch); !errors.Is(err, full) {
		t.Fatalf("got %v, want the error of Reject", err)
	}
	if got := NewBatch(0, rows...).WriteTo(t, out).Rejected; len(got) != 2 || got[0].Index != 3 || got[1].Index != 8 || got[0].Reason == "" {
		t.Errorf("rejected %v, want rows 3 and 8", got)
	}
	Expect(t, s.Rows(), Rows(0, 7))
}

func staleWriters(t *testing.T, s Subject) {
	if !s.Keyed {
		t.Skip("it has no key")
	}
	version := func(n int) (rows []string) {
		for _, row := range Rows(0, 6) {
			rows = append(rows, strings.Replace(row, `"s":"`, fmt.Sprintf(`"s":"%d`, n), 1))
		}
		return rows
	}
	// Each comes through a stream of its own, as a replay does, so no mark stops it.
	write := func(out sink.Sink, n int, rows ...string) {
		b := NewBatch(10*n, rows...)
		b.Stream = fmt.Sprint("replay/", n)
		b.WriteTo(t, out)
	}
	var writers sync.WaitGroup
	for _, n := range []int{3, 5, 2, 4} {
		out := s.Open()
		writers.Go(func() { write(out, n, slices.Concat(version(0), version(n))...) })
	}
	writers.Wait()
	write(s.Open(), 1, version(1)...)
	Expect(t, s.Rows(), version(5))
	write(s.Open(), 6, version(6)...)
	Expect(t, s.Rows(), version(6))
}
