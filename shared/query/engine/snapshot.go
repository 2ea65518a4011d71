package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A snapshot is a series of frames, each a length and then sealed bytes. Those
// hold whole records, each of which starts with the number of its operator. The
// last record has the number after the last operator's, and holds the watermark.
const (
	frameSize  = 64 << 10
	lengthSize = 8
)

type snapshotWriter struct {
	statement *Statement
	w         io.Writer
	frame     []byte
	operator  int // the number of the one that is saving
	err       error
}

// Begin returns bytes to which the caller appends a record, and which it gives to End.
func (w *snapshotWriter) Begin() []byte {
	if len(w.frame) == 0 {
		w.frame = append(w.frame, make([]byte, lengthSize)...) // flush fills the length in
		w.frame = append(w.frame, formatVersion)
	}
	return wire.AppendInt(w.frame, w.operator)
}

// End takes back what Begin returned, with the record appended.
func (w *snapshotWriter) End(frame []byte) {
	w.frame = frame
	if len(frame) >= frameSize {
		w.flush()
	}
}

func (w *snapshotWriter) flush() {
	frame := w.statement.seal(w.frame, lengthSize)
	binary.LittleEndian.PutUint64(frame, uint64(len(frame)-lengthSize))
	if w.err == nil {
		_, w.err = w.w.Write(frame)
	}
	w.frame = frame[:0]
}

// Snapshot writes all that the merge holds.
func (m *Merge) Snapshot(to io.Writer) error {
	w := &snapshotWriter{statement: m.Statement, w: to}
	for _, op := range m.operators {
		op.save(w)
		w.operator++
	}
	w.frame = wire.AppendInt(w.Begin(), m.watermark)
	w.flush()
	return w.err
}

// Restore replaces what the merge holds with a snapshot of a statement that has
// the same Fingerprint. It reads no byte past the snapshot's end. After an error
// the merge holds nothing.
func (m *Merge) Restore(from io.Reader) error {
	m.reset()
	err := m.restoreFrames(from)
	if err != nil {
		m.reset()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return wire.ErrDamaged
	}
	return err
}

func (m *Merge) restoreFrames(from io.Reader) error {
	var frame bytes.Buffer
	for {
		var length int64
		if err := binary.Read(from, binary.LittleEndian, &length); err != nil {
			return err
		}
		// The buffer grows only as bytes arrive, so a damaged length costs nothing.
		frame.Reset()
		if _, err := io.CopyN(&frame, from, length); err != nil {
			return err
		}
		r, err := m.unseal(frame.Bytes())
		if err != nil {
			return err
		}
		for r.More() {
			i := r.Index(len(m.operators) + 1)
			if i == len(m.operators) {
				m.watermark = value.Time(r.Int())
				return r.Err
			}
			m.operators[i].restore(r)
		}
		if r.Err != nil {
			return r.Err
		}
	}
}
