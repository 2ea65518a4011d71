package localstate

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"

	"sluice/shared/runtime/store"
)

// SQLite reads all of a value to give any part of it. So an object that is read in ranges
// has its first chunk in its own row, and the others in rows of a second table.
const chunkBytes = 256 << 10

const chunksSchema = `
	CREATE TABLE chunks (name TEXT, start INTEGER, data BLOB, PRIMARY KEY (name, start));
	CREATE TRIGGER delete_chunks AFTER DELETE ON objects BEGIN DELETE FROM chunks WHERE name = old.name; END`

// CreateFrom implements [store.Store].
func (s *Store) CreateFrom(ctx context.Context, name string, write func(io.Writer) error) error {
	return s.file.Update(ctx, func(tx *sql.Tx) error {
		chunks := &chunkWriter{ctx: ctx, tx: tx, name: name}
		buffer := bufio.NewWriterSize(chunks, chunkBytes)
		if err := write(pieceWriter{buffer}); err != nil {
			return err
		}
		if buffer.Buffered() == 0 && chunks.written == 0 {
			return chunks.insert(nil)
		}
		return buffer.Flush()
	})
}

// A pieceWriter gives a buffer at most a chunk at a time, so that it passes on only whole chunks.
type pieceWriter struct{ buffer *bufio.Writer }

func (w pieceWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = w.buffer.Write(data[written:min(len(data), written+chunkBytes)])
		written += n
	}
	return written, err
}

// A chunkWriter stores each write as a chunk.
type chunkWriter struct {
	ctx     context.Context // that of the CreateFrom
	tx      *sql.Tx
	name    string
	written int
}

func (w *chunkWriter) Write(chunk []byte) (int, error) {
	if err := w.insert(chunk); err != nil {
		return 0, err
	}
	w.written += len(chunk)
	return len(chunk), nil
}

func (w *chunkWriter) insert(chunk []byte) error {
	if w.written > 0 {
		_, err := w.tx.ExecContext(w.ctx, "INSERT INTO chunks VALUES (?, ?, ?)", w.name, w.written, chunk)
		return err
	}
	result, err := w.tx.ExecContext(w.ctx, insertObject, w.name, chunk)
	if err != nil {
		return err
	}
	added, err := result.RowsAffected()
	if err == nil && added == 0 {
		return fmt.Errorf("%s: %w", w.name, store.ErrExists)
	}
	return err
}

// GetRange implements [store.Store].
func (s *Store) GetRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	const (
		firstChunk = "SELECT data FROM objects WHERE name = ?"
		laterChunk = "SELECT data FROM chunks WHERE name = ? AND start = ?"
	)
	chunk, err := s.read(ctx, name, firstChunk, name)
	if err != nil || len(chunk) != chunkBytes { // what Create stores is one chunk, of any size
		return cut(chunk, offset, length), err
	}

	data := cut(chunk, offset, length)
	for start := max(offset/chunkBytes, 1) * chunkBytes; int64(len(data)) < length; start += chunkBytes {
		chunk, err := s.read(ctx, name, laterChunk, name, start)
		if errors.Is(err, store.ErrNotFound) {
			// The object has ended, unless it has just been deleted.
			_, err = s.read(ctx, name, firstChunk, name)
			return data, err
		}
		if err != nil {
			return nil, err
		}
		data = append(data, cut(chunk, max(offset-start, 0), length-int64(len(data)))...)
	}
	return data, nil
}

// cut returns up to length bytes of data from an offset.
func cut(data []byte, offset, length int64) []byte {
	data = data[min(offset, int64(len(data))):]
	return data[:min(length, int64(len(data)))]
}
