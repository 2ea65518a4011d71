package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/shared/connect/kit/sqlite"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// SQL Server's limits, which the embedded database keeps too.
const (
	maxColumns    = 1024
	maxNameLength = 128
)

// The embedded database keeps a row as one JSON array, so that each value
// keeps its type and digits, and shows a table as a view with real columns.
var embeddedFormat = sqlite.Format{Version: 1, Schema: `
CREATE TABLE sluice_marks (output TEXT, stream TEXT, next INTEGER, enqueued INTEGER, cut INTEGER, PRIMARY KEY (output, stream)) WITHOUT ROWID;
CREATE TABLE sluice_columns (tbl TEXT, slot INTEGER, name TEXT, PRIMARY KEY (tbl, slot)) WITHOUT ROWID`}

var embeddedStatements = statements{
	lockMark:      "SELECT next, enqueued, cut FROM sluice_marks WHERE output = ? AND stream = ?",
	saveMark:      "REPLACE INTO sluice_marks VALUES (?, ?, ?, ?, ?)",
	savepoint:     "SAVEPOINT chunk",
	backtrack:     "ROLLBACK TO chunk",
	dropSavepoint: "RELEASE chunk",
}

type embedded struct{ file *sqlite.File }

// Embedded returns the database in the file at path, which its first use
// makes. Tables are made as they are needed, and one with no declared columns
// gains them as they appear.
func Embedded(path string) Database { return &embedded{sqlite.New(path, embeddedFormat)} }

func (e *embedded) Close() error                              { return e.file.Close() }
func (e *embedded) pool(ctx context.Context) (*sql.DB, error) { return e.file.Writer(ctx) }
func (*embedded) statements() *statements                     { return &embeddedStatements }
func (*embedded) classify(err error) error                    { return err }

func (e *embedded) Query(ctx context.Context, query string) ([]byte, error) {
	db, err := e.file.Reader(ctx)
	if err != nil {
		return nil, err
	}
	return queryLines(ctx, db, query, textOrNumber)
}

// localName drops the default schema, so that dbo.Orders and Orders are one table.
func localName(table string) string {
	parts := splitName(table)
	if len(parts) > 1 && sink.IndexOf([]string{"dbo", "public"}, parts[0]) >= 0 {
		parts = parts[1:]
	}
	return strings.ToLower(strings.Join(parts, "."))
}

func rowsOf(name string) string { return doubleQuote("sluice_rows:" + name) }

func (e *embedded) describe(ctx context.Context, c *Config, more []string) (*table, error) {
	name := localName(c.Table)
	t := &table{quoted: rowsOf(name), open: len(c.Columns) == 0, hasOrigin: true}
	wanted := slices.Concat(c.Selected.Names, c.Key, c.Accumulate, more)
	if !t.open {
		wanted = nil
		for _, column := range c.Columns {
			wanted = append(wanted, column.Name)
		}
	}
	var stored []string
	err := e.file.Update(ctx, func(tx *sql.Tx) (err error) {
		stored, err = grow(ctx, tx, name, wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(c.Columns)
	for i := 0; c.Postgres && i < len(columns); i++ {
		columns[i].Type = inPostgres(columns[i].Type)
	}
	if t.open {
		for _, name := range stored {
			columns = append(columns, sink.Column{Name: name})
		}
	}
	for _, column := range columns {
		t.slots = append(t.slots, slices.IndexFunc(stored, func(name string) bool { return sink.FoldName(name) == sink.FoldName(column.Name) }))
	}
	if slices.Contains(t.slots, -1) {
		return nil, sink.Setupf("a table has at most %d columns, with names of at most %d characters", maxColumns, maxNameLength)
	}
	t.Table = sink.NewTable(c.Table, columns)
	return t, nil
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func storedColumns(ctx context.Context, db querier, table string) (names []string, err error) {
	rows, err := db.QueryContext(ctx, "SELECT name FROM sluice_columns WHERE tbl = ? ORDER BY slot", table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, rows.Err()
}

// grow makes a table if need be, adds the wanted columns that it can, and returns them all.
func grow(ctx context.Context, tx *sql.Tx, table string, wanted []string) ([]string, error) {
	names, err := storedColumns(ctx, tx, table)
	if err != nil {
		return nil, err
	}
	before, known := len(names), map[string]bool{"": true}
	for _, name := range names {
		known[sink.FoldName(name)] = true
	}
	for _, name := range wanted {
		if known[sink.FoldName(name)] || len(names) == maxColumns || sink.UTF16Length(name) > maxNameLength || strings.ContainsRune(name, 0) {
			continue
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO sluice_columns VALUES (?, ?, ?)", table, len(names), name); err != nil {
			return nil, err
		}
		names, known[sink.FoldName(name)] = append(names, name), true
	}
	script := fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %[1]s (cells TEXT NOT NULL, key BLOB, origin TEXT);
CREATE UNIQUE INDEX IF NOT EXISTS %[2]s ON %[1]s (key) WHERE key IS NOT NULL;`, rowsOf(table), doubleQuote("sluice_keys:"+table))
	if len(names) > before {
		selected := make([]string, len(names))
		for slot, name := range names {
			selected[slot] = fmt.Sprintf("cells ->> %d AS %s", slot, doubleQuote(name))
		}
		script += fmt.Sprintf("DROP VIEW IF EXISTS %[1]s; CREATE VIEW %[1]s AS SELECT %s FROM %s", doubleQuote(table), strings.Join(selected, ", "), rowsOf(table))
	}
	_, err = tx.ExecContext(ctx, script)
	return names, err
}

// rowsPerInsert spreads the driver's cost for each statement.
const rowsPerInsert = 50

func (*embedded) put(ctx context.Context, tx *sql.Tx, t *table, _ []int, rows []row) error {
	// The driver starts a goroutine for each call that can be cancelled.
	ctx = context.WithoutCancel(ctx)
	if len(t.key) > 0 {
		return upsertEmbedded(ctx, tx, t, rows)
	}
	cells, args := t.newCellWriter(), make([]any, 0, rowsPerInsert)
	for group := range slices.Chunk(rows, rowsPerInsert) {
		args = args[:0]
		for _, r := range group {
			args = append(args, cells.text(r))
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO "+t.quoted+" (cells) VALUES (?)"+strings.Repeat(",(?)", len(group)-1), args...); err != nil {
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
	for _, r := range rows {
		key, stored := []byte(r.key), row{}
		var text []byte
		switch err := find.QueryRowContext(ctx, key).Scan(&text, &stored.stamp); {
		case err == nil:
			array := value.RawComposite(value.Array, text, false)
			for _, slot := range t.slots {
				stored.cells = append(stored.cells, sink.Cell{Value: array.Index(int64(slot))})
			}
			r, err = t.combine(stored, r)
			if err != nil {
				return err
			}
		case !errors.Is(err, sql.ErrNoRows):
			return err
		}
		if _, err := save.ExecContext(ctx, cells.text(r), key, r.stamp); err != nil {
			return err
		}
	}
	return nil
}

// A cellWriter writes rows as the embedded database keeps them.
type cellWriter struct {
	slots  []int
	array  []value.Value
	buffer []byte
}

func (t *table) newCellWriter() *cellWriter {
	return &cellWriter{slots: t.slots, array: make([]value.Value, slices.Max(append([]int{-1}, t.slots...))+1)}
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
	// One snapshot, so that no row has more cells than there are names.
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
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		cells := value.RawComposite(value.Array, text, false).Cursor()
		line = append(line[:0], '{')
		for _, name := range names {
			cell, _ := cells.Next()
			line = sink.AppendField(line, name, cell)
		}
		line = append(line, '}')
		if err := yield(line); err != nil {
			return err
		}
	}
	return rows.Err()
}
