// Package sinktest is the one test suite of every [sink.Sink], with the rows, batches and
// comparisons that it is made of. Each connector runs it in its own tests. Start at [Run].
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
)

// A Subject is a new, empty destination.
type Subject struct {
	// Open returns a sink of its own each time, as another instance would have.
	Open func() sink.Sink
	// Rows returns what the destination holds, as JSON objects.
	Rows func() []string
	// Bad is a row that the output must reject.
	Bad string
	// Keyed says that a row replaces the one with the same k.
	Keyed bool
}

// Run tests an output. newSubject is called for each test.
func Run(t *testing.T, newSubject func(t *testing.T) Subject) {
	tests := map[string]func(*testing.T, Subject){
		"values arrive as they were sent":         values,
		"typed rows arrive as JSON rows do":       typedRows,
		"a repeat adds nothing":                   repeats,
		"a recreated hub is no repeat":            recreated,
		"a bad row spoils no other":               badRows,
		"an older row never replaces a newer one": staleWriters,
		"the later event wins across partitions":  partitions,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, newSubject(t)) })
	}
}

func typedRows(t *testing.T, s Subject) {
	out := s.Open()
	if !out.Traits().ByColumn {
		t.Skip("the sink is given only JSON")
	}
	batch := NewBatch(0, Rows(0, 6)...)
	for i := range batch.Rows[:4] { // a queue can hold both encodings
		typed := []byte{value.TypedRow}
		for name, v := range batch.Rows[i].Fields() {
			typed = v.AppendToRow(name.AppendToRow(typed))
		}
		batch.Rows[i].Data = typed
	}
	batch.WriteTo(t, out)
	Expect(t, s.Rows(), Rows(0, 6))
}

func values(t *testing.T, s Subject) {
	out := s.Open()
	if err := out.Check(t.Context()); err != nil {
		t.Fatalf("check: %v", err)
	}
	NewBatch(0).WriteTo(t, out)
	Expect(t, s.Rows(), nil)

	b := NewBatch(0, Rows(0, 330)...).WriteTo(t, out)
	ExpectRejected(t, b, nil)
	Expect(t, s.Rows(), Rows(0, 330))
}

// repeats has four owners of one stream write the same 40 rows at once, each in two batches.
func repeats(t *testing.T, s Subject) {
	var splits []int // where each owner's first batch ends
	switch s.Open().Traits().Delivery {
	case sink.Cursor:
		t.Skip("its caller keeps it from repeats")
	case sink.Files:
		splits = []int{20, 20, 20, 20} // a repeated file has the same rows
	case sink.Idempotent:
		splits = []int{20, 6, 14, 20}
	}
	var owners sync.WaitGroup
	for _, split := range splits {
		out := s.Open()
		owners.Go(func() {
			NewBatch(0, Rows(0, split)...).WriteTo(t, out)
			NewBatch(split/rowsPerEvent, Rows(split, 40)...).WriteTo(t, out)
		})
	}
	owners.Wait()
	NewBatch(0, Rows(0, 20)...).WriteTo(t, s.Open())
	Expect(t, s.Rows(), Rows(0, 40))
}

func recreated(t *testing.T, s Subject) {
	out := s.Open()
	NewBatch(0, Rows(0, 10)...).WriteTo(t, out)

	// These events are later in time, but their numbers start from zero again.
	const later = 100
	anew := NewBatch(later, Rows(10, 14)...)
	anew.File.Number = 0
	for i := range anew.Rows {
		anew.Rows[i].At.Sequence -= later
		anew.Rows[i].Origin.Sequence -= later
	}
	anew.WriteTo(t, out)
	Expect(t, s.Rows(), Rows(0, 14))
}

func badRows(t *testing.T, s Subject) {
	out := s.Open()
	rows := slices.Concat(Rows(0, 3), []string{s.Bad}, Rows(3, 7), []string{s.Bad})

	// If the dead letters cannot be written, the write must fail, and the next must reject the rows again.
	errNoLetters := errors.New("the dead letters cannot be written")
	first := NewBatch(0, rows...)
	first.Reject = func(context.Context, []sink.Rejection) error { return errNoLetters }
	if err := out.Write(t.Context(), &first.Batch); !errors.Is(err, errNoLetters) {
		t.Fatalf("got %v, want the error of Reject", err)
	}

	got := NewBatch(0, rows...).WriteTo(t, out).Rejected
	if len(got) != 2 || got[0].Index != 3 || got[1].Index != 8 || got[0].Reason == "" {
		t.Errorf("rejected %v, want rows 3 and 8", got)
	}
	Expect(t, s.Rows(), Rows(0, 7))
}

// version returns the same six keys each time, with n in their column s.
func version(n int) (rows []string) {
	for _, row := range Rows(0, 6) {
		rows = append(rows, strings.Replace(row, `"s":"`, fmt.Sprintf(`"s":"%d`, n), 1))
	}
	return rows
}

func staleWriters(t *testing.T, s Subject) {
	if !s.Keyed {
		t.Skip("it has no key")
	}
	// write gives a higher n later events. Each n has a stream of its own, as a replay does, so no mark stops it.
	write := func(out sink.Sink, n int, rows []string) {
		b := NewBatch(10*n, rows...)
		b.Stream = fmt.Sprint("replay/", n)
		b.WriteTo(t, out)
	}
	var writers sync.WaitGroup
	for _, n := range []int{3, 5, 2, 4} {
		out := s.Open()
		writers.Go(func() { write(out, n, slices.Concat(version(0), version(n))) })
	}
	writers.Wait()
	write(s.Open(), 1, version(1))
	Expect(t, s.Rows(), version(5))
	write(s.Open(), 6, version(6))
	Expect(t, s.Rows(), version(6))
}

func partitions(t *testing.T, s Subject) {
	if !s.Keyed {
		t.Skip("it has no key")
	}
	// A higher n arrives later, though with lower sequence numbers.
	write := func(source string, n int) {
		b := NewBatch(10*n, version(n)...)
		b.Stream = source
		for i := range b.Rows {
			b.Rows[i].Origin.Source = source
			b.Rows[i].Origin.Sequence += int64(1000 - 20*n)
		}
		b.WriteTo(t, s.Open())
	}
	write("hub/0", 3)
	write("hub/1", 2)
	Expect(t, s.Rows(), version(3))
	write("hub/1", 4)
	Expect(t, s.Rows(), version(4))
	write("other/0", 1) // between inputs, the last write wins
	Expect(t, s.Rows(), version(1))
}
