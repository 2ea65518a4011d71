package localstate

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"math"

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
	const query = `
		SELECT 0, substr(data, ?2 + 1, ?3) FROM objects WHERE name = ?1
		UNION ALL
		SELECT start, substr(data, max(?2 - start, 0) + 1, ?2 + ?3 - max(?2, start))
		FROM chunks WHERE name = ?1 AND start > ?2 - ?4 AND start < ?2 + ?3`
	var data []byte
	found := false
	add := func(row *sql.Rows) error {
		var start int64
		var part sql.RawBytes
		err := row.Scan(&start, &part)
		data = append(data, part...)
		found = true
		return err
	}
	length = min(length, math.MaxInt32) // substr takes no more
	if err := s.file.Query(ctx, add, query+" ORDER BY 1", name, offset, length, chunkBytes); err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	if !found {
		return nil, fmt.Errorf("%s: %w", name, store.ErrNotFound)
	}
	return data, nil
}
