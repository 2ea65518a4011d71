package state

import (
	"bytes"

	"github.com/klauspost/compress/s2"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
	"sluice/shared/runtime/stream"
)

// Rows are compressed a block at a time, so that a window of a million rows is
// never in memory as text.
const (
	blockBytes    = 1 << 20
	maxBlockBytes = 1 << 30
)

// A Row is one result on its way to an output.
type Row struct {
	Data []byte
	Time value.Time

	// The event that it came from, unless it came from a merge.
	stream.Position
	Part, Index int
	Source      string // set only for a replayed row
	Letter      string // the dead letter of a replayed row

	// Set on reading.
	Number  int64 // in its queue
	Arrival value.Time
}

func (row *Row) appendTo(dst []byte) []byte {
	dst = wire.AppendInt(dst, row.Time)
	dst = wire.AppendInt(dst, row.Sequence)
	dst = wire.AppendInt(dst, row.Enqueued)
	dst = wire.AppendInt(dst, row.Part)
	dst = wire.AppendInt(dst, row.Index)
	dst = wire.AppendField(dst, row.Source)
	dst = wire.AppendField(dst, row.Letter)
	return wire.AppendField(dst, row.Data)
}

func readRow(r *wire.Reader) (row Row) {
	row.Time = value.Time(r.Int())
	row.Sequence = r.Int()
	row.Enqueued = value.Time(r.Int())
	row.Part = int(r.Int())
	row.Index = int(r.Int())
	row.Source = string(r.Field())
	row.Letter = string(r.Field())
	row.Data = r.Field()
	return row
}

// A RowWriter gathers rows for [Entry.Enqueue]. The zero value is empty.
type RowWriter struct {
	blocks        []Section
	open          []byte
	openRows      int
	rows, bytes   int
	firstEnqueued value.Time

	spilledBlocks, spilledBytes int // how much of it is in the store
}

// Add copies row.
func (w *RowWriter) Add(row *Row) {
	if w.rows == 0 {
		w.firstEnqueued = row.Enqueued
	}
	w.open = row.appendTo(w.open)
	w.openRows++
	w.rows++
	w.bytes += len(row.Data)
	if len(w.open) >= blockBytes {
		w.closeBlock()
	}
}

// Len is the number of rows added.
func (w *RowWriter) Len() int { return w.rows }

// Bytes is the size of their data.
func (w *RowWriter) Bytes() int { return w.bytes }

// HeldBytes is the size of the data that is not spilled.
func (w *RowWriter) HeldBytes() int { return w.bytes - w.spilledBytes }

// Reset empties w, and keeps its buffer.
func (w *RowWriter) Reset() { *w = RowWriter{open: w.open[:0]} }

func (w *RowWriter) closeBlock() {
	if w.openRows == 0 {
		return
	}
	// Encode sizes its result for the worst case, so keep a copy instead.
	compressed := bytes.Clone(s2.Encode(nil, w.open))
	w.blocks = append(w.blocks, Section{Rows: w.openRows, Data: compressed})
	w.open = w.open[:0]
	w.openRows = 0
}

func decodeRows(block []byte) ([]Row, error) {
	if size, err := s2.DecodedLen(block); err != nil || size > maxBlockBytes {
		return nil, ErrDamaged
	}
	data, err := s2.Decode(nil, block)
	if err != nil {
		return nil, ErrDamaged
	}
	var rows []Row
	r := wire.Reader{Rest: data}
	for r.More() {
		rows = append(rows, readRow(&r))
	}
	if r.Err != nil {
		return nil, ErrDamaged
	}
	return rows, nil
}
