package sqltable

import (
	"context"
	"database/sql"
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

var embeddedFormat = sqlite.Format{Version: 1, Schema: `
CREATE TABLE sluice_marks (output TEXT, stream TEXT, next INTEGER, enqueued INTEGER, cut INTEGER,
	PRIMARY KEY (output, stream)) WITHOUT ROWID;
CREATE TABLE sluice_columns (tbl TEXT, slot INTEGER, name TEXT, PRIMARY KEY (tbl, slot)) WITHOUT ROWID`}

var embeddedStatements = statements{
	lockMark:      "SELECT next, enqueued, cut FROM sluice_marks WHERE output = ? AND stream = ?",
	saveMark:      "REPLACE INTO sluice_marks VALUES (?, ?, ?, ?, ?)",
	savepoint:     "SAVEPOINT chunk",
	backtrack:     "ROLLBACK TO chunk",
	dropSavepoint: "RELEASE chunk",
}

// An embedded database keeps a row as one JSON array, so that each value keeps its type and its digits.
// A column is a slot of that array. A SQL view under the table's name shows the slots as columns.
//
// Tables are made as they are needed, and one with no declared columns gains them as they appear.
type embedded struct{ file *sqlite.File }

// newEmbedded returns the database in the file at path, which its first use makes.
func newEmbedded(path string) database { return &embedded{sqlite.New(path, embeddedFormat)} }

func (e *embedded) Close() error                              { return e.file.Close() }
func (e *embedded) pool(ctx context.Context) (*sql.DB, error) { return e.file.Writer(ctx) }
func (*embedded) statements() *statements                     { return &embeddedStatements }
func (*embedded) classify(err error) error                    { return err }

func (e *embedded) query(ctx context.Context, text string) ([]byte, error) {
	db, err := e.file.Reader(ctx)
	if err != nil {
		return nil, err
	}
	return queryLines(ctx, db, text, textOrNumber)
}

// localName drops the default schema, so that dbo.Orders and Orders are one table.
func localName(table string) string {
	parts := splitName(table)
	if len(parts) > 1 && sink.IndexOf([]string{"dbo", "public"}, parts[0]) >= 0 {
		parts = parts[1:]
	}
	return strings.ToLower(strings.Join(parts, "."))
}

// rowsOf returns the quoted name of the SQLite table that holds a table's rows.
func rowsOf(name string) string { return doubleQuote("sluice_rows:" + name) }

func (e *embedded) describe(ctx context.Context, s *spec, more []string) (*table, error) {
	name := localName(s.Table)
	t := &table{quoted: rowsOf(name), grows: len(s.declared) == 0, hasOrigin: true, ignoresBlanks: !s.postgres}
	wanted := s.Columns.Names()
	if t.grows {
		wanted = slices.Concat(s.Selected.Names(), s.Key, s.Accumulate, more)
	}
	var stored []string
	err := e.file.Update(ctx, func(tx *sql.Tx) (err error) {
		stored, err = grow(ctx, tx, name, wanted)
		return err
	})
	if err != nil {
		return nil, err
	}

	t.Table = sink.NewTable(s.Table, s.embeddedColumns(stored))
	for _, column := range t.Columns {
		folded := value.FoldName(column.Name)
		slot := slices.IndexFunc(stored, func(name string) bool { return value.FoldName(name) == folded })
		if slot < 0 {
			return nil, sink.Setupf("a table has at most %d columns, with names of at most %d characters",
				maxColumns, maxNameLength)
		}
		t.slots = append(t.slots, slot)
	}
	return t, nil
}

// embeddedColumns returns the columns as the real database would have them after `sluice generate`.
// If none are declared, it returns the stored ones, of which those that the query cannot tell take any value.
func (s *spec) embeddedColumns(stored []string) []sink.Column {
	columns := s.definedColumns(stored)
	isDeclared := len(s.declared) > 0
	for i := range columns {
		column := &columns[i]
		if s.postgres {
			column.Type = postgresType(postgresTypeName(column.Type))
		}
		switch {
		case isDeclared:
			continue
		case s.Selected.Kind(column.Name) == value.Null:
			column.Type = sink.Type{}
		case column.Class == sink.Datetime:
			// Stored keys spell a time as the query does, so it keeps that many digits, however it is rounded.
			column.Scale = sink.MustType("datetime2").Scale
		}
	}
	return columns
}

// storedColumns returns the name of each slot of a table.
func storedColumns(ctx context.Context, tx *sql.Tx, table string) (names []string, err error) {
	rows, err := tx.QueryContext(ctx, "SELECT name FROM sluice_columns WHERE tbl = ? ORDER BY slot", table)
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
	before := len(names)
	known := map[string]bool{}
	for _, name := range names {
		known[value.FoldName(name)] = true
	}
	for _, name := range wanted {
		if known[value.FoldName(name)] || !isLegalName(name) || len(names) == maxColumns {
			continue
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO sluice_columns VALUES (?, ?, ?)", table, len(names), name)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
		known[value.FoldName(name)] = true
	}
	script := createRows(table)
	if len(names) > before {
		script += replaceSQLView(table, names)
	}
	_, err = tx.ExecContext(ctx, script)
	return names, err
}

func isLegalName(name string) bool {
	return value.FoldName(name) != "" && sink.UTF16Length(name) <= maxNameLength && !strings.ContainsRune(name, 0)
}

func createRows(table string) string {
	const script = `CREATE TABLE IF NOT EXISTS %[1]s (cells TEXT NOT NULL, key BLOB, origin TEXT);
CREATE UNIQUE INDEX IF NOT EXISTS %[2]s ON %[1]s (key) WHERE key IS NOT NULL;`
	return fmt.Sprintf(script, rowsOf(table), doubleQuote("sluice_keys:"+table))
}

func replaceSQLView(table string, names []string) string {
	columns := make([]string, len(names))
	for slot, name := range names {
		columns[slot] = fmt.Sprintf("cells ->> %d AS %s", slot, doubleQuote(name))
	}
	return fmt.Sprintf("DROP VIEW IF EXISTS %[1]s; CREATE VIEW %[1]s AS SELECT %[2]s FROM %[3]s",
		doubleQuote(table), strings.Join(columns, ", "), rowsOf(table))
}
