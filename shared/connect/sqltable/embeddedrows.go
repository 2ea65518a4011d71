package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// rowsPerInsert spreads the driver's cost for each statement.
const rowsPerInsert = 50

func (*embedded) put(ctx context.Context, tx *sql.Tx, t *table, _ []int, rows []row) error {
	// The driver would start a goroutine for each call that can be cancelled.
	ctx = context.WithoutCancel(ctx)
	if len(t.key) > 0 {
		return upsertEmbedded(ctx, tx, t, rows)
	}
	cells := t.newCellWriter()
	args := make([]any, 0, rowsPerInsert)
	for group := range slices.Chunk(rows, rowsPerInsert) {
		args = args[:0]
		for _, r := range group {
			args = append(args, cells.text(r))
		}
		insert := "INSERT INTO " + t.quoted + " (cells) VALUES (?)" + strings.Repeat(",(?)", len(group)-1)
		if _, err := tx.ExecContext(ctx, insert, args...); err != nil {
			return err
		}
	}
	return nil
}

func upsertEmbedded(ctx context.Context, tx *sql.Tx, t *table, rows []row) error {
	find, err := tx.PrepareContext(ctx, "SELECT cells, origin FROM "+t.quoted+" WHERE key = ?")
	if err != nil {
		return err
	}
	defer find.Close()
	save, err := tx.PrepareContext(ctx, "INSERT INTO "+t.quoted+" VALUES (?, ?, ?) "+
		"ON CONFLICT (key) WHERE key IS NOT NULL DO UPDATE SET cells = excluded.cells, origin = excluded.origin")
	if err != nil {
		return err
	}
	defer save.Close()

	cells := t.newCellWriter()
	for _, incoming := range rows {
		combined, key, err := t.combineWithStored(ctx, find, incoming)
		if err != nil {
			return err
		}
		if _, err := save.ExecContext(ctx, cells.text(combined), key, combined.stamp); err != nil {
			return err
		}
	}
	return nil
}

// combineWithStored combines incoming with the row that has its key, if there is one.
// It also returns the key to store the result under.
func (t *table) combineWithStored(ctx context.Context, find *sql.Stmt, incoming row) (_ row, key []byte, _ error) {
	// Version 0.1.0 stored a row under its key as it was spelt.
	var spelt []byte
	for _, place := range t.key {
		spelt = incoming.cells[place].AppendKey(spelt)
	}
	for _, key := range slices.Compact([]string{string(spelt), incoming.key}) {
		stored, err := t.scanStored(find.QueryRowContext(ctx, []byte(key)))
		if errors.Is(err, sql.ErrNoRows) {
			continue
		}
		if err != nil {
			return row{}, nil, err
		}
		combined, err := t.combine(stored, incoming)
		return combined, []byte(key), err
	}
	return incoming, []byte(incoming.key), nil
}

func (t *table) scanStored(found *sql.Row) (row, error) {
	var stored row
	var text []byte
	if err := found.Scan(&text, &stored.stamp); err != nil {
		return row{}, err
	}
	array := value.RawComposite(value.Array, text, false)
	for _, slot := range t.slots {
		stored.cells = append(stored.cells, sink.Cell{Value: array.Index(int64(slot))})
	}
	return stored, nil
}

// A cellWriter writes rows as the embedded database keeps them.
type cellWriter struct {
	slots  []int
	array  []value.Value
	buffer []byte
}

func (t *table) newCellWriter() *cellWriter {
	width := 0
	for _, slot := range t.slots {
		width = max(width, slot+1)
	}
	return &cellWriter{slots: t.slots, array: make([]value.Value, width)}
}

func (w *cellWriter) text(r row) string {
	for place, slot := range w.slots {
		w.array[slot] = r.cells[place].Value
	}
	w.buffer = value.ArrayOf(w.array).AppendJSON(w.buffer[:0])
	return string(w.buffer)
}

type embeddedReader struct {
	*embedded
	table string
}

// Read implements [sink.Reader]. Like a real table, it gives NULL for what a row left out.
func (e embeddedReader) Read(ctx context.Context, yield func(row []byte) error) error {
	db, err := e.file.Reader(ctx)
	if err != nil {
		return err
	}
	// Names and rows are read in one transaction, so that no row has more cells than there are names.
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	table := localName(e.table)
	names, err := storedColumns(ctx, tx, table)
	if err != nil || len(names) == 0 {
		return err
	}
	rows, err := tx.QueryContext(ctx, "SELECT cells FROM "+rowsOf(table)+" ORDER BY rowid")
	if err != nil {
		return err
	}
	defer rows.Close()
	var line []byte
	for rows.Next() {
		var cells sql.RawBytes
		if err := rows.Scan(&cells); err != nil {
			return err
		}
		line = appendNamed(line[:0], names, cells)
		if err := yield(line); err != nil {
			return err
		}
	}
	return rows.Err()
}

// appendNamed appends a stored array of cells as a JSON object.
func appendNamed(dst []byte, names []string, array []byte) []byte {
	cells := value.RawComposite(value.Array, array, false).Cursor()
	dst = append(dst, '{')
	for _, name := range names {
		cell, _ := cells.Next()
		dst = sink.AppendField(dst, name, cell)
	}
	return append(dst, '}')
}
