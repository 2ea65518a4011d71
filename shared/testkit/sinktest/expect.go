package sinktest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// cellsOf returns the text of some columns of each row, joined by bars, with the rows sorted.
func cellsOf(rows, columns []string) []string {
	var lines []string
	for _, row := range rows {
		record := value.RawComposite(value.Record, []byte(row), true)
		var cells []string
		for _, name := range columns {
			cells = append(cells, string(record.Field(name).AppendText(nil)))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	slices.Sort(lines)
	return lines
}

// Expect compares rows in any order by the text of the suite's columns, since a
// service may add columns, or hold a number as text.
func Expect(t testing.TB, got, want []string) {
	t.Helper()
	// The last line makes the shorter list differ before it runs out.
	gotLines := append(cellsOf(got, Selected), "the end")
	wantLines := append(cellsOf(want, Selected), "the end")
	for i := range gotLines {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("got %d rows, want %d; the first that differs is\n%.300q, want\n%.300q",
				len(got), len(want), gotLines[i], wantLines[i])
		}
	}
}

// ExpectCells compares some columns of the rows, named with spaces between them. Each of want
// is one row's cells joined by bars, and they are in sorted order.
func ExpectCells(t testing.TB, rows []string, columns string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, cellsOf(rows, strings.Fields(columns))); diff != "" {
		t.Error(diff)
	}
}

// ExpectSetup writes a row, and wants the batch to wait with an error that has this text.
func ExpectSetup(t testing.TB, s sink.Sink, text string) {
	t.Helper()
	b := NewBatch(1000, Row(0))
	err := s.Write(t.Context(), &b.Batch)
	if !errors.Is(err, sink.ErrSetup) || !strings.Contains(err.Error(), text) || len(b.Rejected) > 0 {
		t.Errorf("got %v and the rejections %v, want ErrSetup with %q", err, b.Rejected, text)
	}
}

// ExpectRejected wants just these rows rejected, by their index, each for a reason that has its text.
func ExpectRejected(t testing.TB, b *Batch, want map[int]string) {
	t.Helper()
	for _, r := range b.Rejected {
		if text, wanted := want[r.Index]; !wanted || !strings.Contains(r.Reason, text) {
			t.Errorf("row %d was rejected with %q, want %q", r.Index, r.Reason, text)
		}
	}
	if len(b.Rejected) != len(want) {
		t.Errorf("got %d rejections, want %d: %.500v", len(b.Rejected), len(want), b.Rejected)
	}
}
