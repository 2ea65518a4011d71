package state

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"

	"sluice/shared/query/value"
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
	Source      string // only of a replayed row
	Letter      string // likewise: its dead letter

	// Set on reading.
	Number  int64 // in its queue
	Arrival value.Time
}

// A RowWriter gathers rows for [Entry.Enqueue]. The zero value is empty.
type RowWriter struct {
	blocks        []Section
	open          []byte
	openRows      int
	rows, bytes   int
	firstEnqueued value.Time
}

// Add copies row.
func (w *RowWriter) Add(row *Row) {
	if w.rows == 0 {
		w.firstEnqueued = row.Enqueued
	}
	for _, number := range [...]int64{int64(row.Time), row.Sequence, int64(row.Enqueued), int64(row.Part), int64(row.Index)} {
		w.open = binary.AppendVarint(w.open, number)
	}
	w.open = append(binary.AppendUvarint(w.open, uint64(len(row.Source))), row.Source...)
	w.open = append(binary.AppendUvarint(w.open, uint64(len(row.Letter))), row.Letter...)
	w.open = append(binary.AppendUvarint(w.open, uint64(len(row.Data))), row.Data...)
	w.rows, w.openRows, w.bytes = w.rows+1, w.openRows+1, w.bytes+len(row.Data)
	if len(w.open) >= blockBytes {
		w.closeBlock()
	}
}

// Len is the number of rows added.
func (w *RowWriter) Len() int { return w.rows }

// Bytes is the size of their data.
func (w *RowWriter) Bytes() int { return w.bytes }

// Reset empties w, and keeps its buffer.
func (w *RowWriter) Reset() { *w = RowWriter{open: w.open[:0]} }

func (w *RowWriter) closeBlock() {
	if w.openRows > 0 {
		// Encode sizes its result for the worst case, so keep a copy instead.
		w.blocks = append(w.blocks, Section{Rows: w.openRows, Data: append([]byte(nil), s2.Encode(nil, w.open)...)})
		w.open, w.openRows = w.open[:0], 0
	}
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
	for len(data) > 0 {
		var numbers [5]int64
		for i := range numbers {
			number, size := binary.Varint(data)
			if size <= 0 {
				return nil, ErrDamaged
			}
			numbers[i], data = number, data[size:]
		}
		var fields [3][]byte
		for i := range fields {
			length, size := binary.Uvarint(data)
			if size <= 0 || length > uint64(len(data)-size) {
				return nil, ErrDamaged
			}
			fields[i], data = data[size:][:length:length], data[size:][length:]
		}
		rows = append(rows, Row{
			Time:     value.Time(numbers[0]),
			Position: stream.Position{Sequence: numbers[1], Enqueued: value.Time(numbers[2])},
			Part:     int(numbers[3]), Index: int(numbers[4]),
			Source: string(fields[0]), Letter: string(fields[1]), Data: fields[2],
		})
	}
	return rows, nil
}
