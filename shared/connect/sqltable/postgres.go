package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"sluice/shared/runtime/sink"
)

const postgresMarks = `CREATE TABLE IF NOT EXISTS ` + marksTable + ` (
    output text NOT NULL,
    stream text NOT NULL,
    next bigint NOT NULL,
    enqueued bigint NOT NULL,
    cut bigint NOT NULL,
    PRIMARY KEY (output, stream)
);`

var postgresStatements = statements{
	// FOR UPDATE would lock nothing before a stream's first mark.
	lockMark: "INSERT INTO " + marksTable + " AS m VALUES ($1, $2, 0, 0, 0) ON CONFLICT (output, stream) DO UPDATE SET cut = m.cut RETURNING next, enqueued, cut",
	saveMark: "UPDATE " + marksTable + " SET next = $3, enqueued = $4, cut = $5 WHERE output = $1 AND stream = $2",
	// A deferred constraint would fail the commit, and name no row.
	savepoint:     "SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT chunk",
	backtrack:     "ROLLBACK TO SAVEPOINT chunk",
	dropSavepoint: "RELEASE SAVEPOINT chunk",
}

// A table that was created without quotes has a lower-case name.
const postgresColumns = `SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod), format_type(atttypid, -1),
    attnotnull, atthasdef OR attidentity <> '', to_regclass('` + marksTable + `') IS NOT NULL
FROM pg_attribute
WHERE attrelid = coalesce(to_regclass($1), to_regclass(lower($1))) AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attidentity <> 'a'
ORDER BY attnum`

type postgres struct{ remote }

func (postgres) statements() *statements { return &postgresStatements }

func (p postgres) Query(ctx context.Context, query string) ([]byte, error) {
	return queryLines(ctx, p.db, query, textOrNumber)
}

func (p postgres) describe(ctx context.Context, c *Config, _ []string) (*table, error) {
	rows, err := p.db.QueryContext(ctx, postgresColumns, quoteName(c.Table, doubleQuote))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	t, hasMarks := &table{}, false
	var columns []sink.Column
	for rows.Next() {
		var column sink.Column
		var declaration, wire string
		if err := rows.Scan(&t.quoted, &column.Name, &declaration, &wire, &column.NotNull, &column.HasDefault, &hasMarks); err != nil {
			return nil, err
		}
		column.Type = postgresType(declaration)
		columns = t.add(columns, column, wire)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, missingTable()
	}
	t.Table = sink.NewTable(c.Table, columns)
	if !hasMarks {
		// The lock keeps two instances from creating it at once, which fails one of them.
		if _, err := p.db.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('"+marksTable+"')); "+postgresMarks); err != nil {
			return nil, fmt.Errorf("create %s, whose definition `sluice generate` writes: %w", marksTable, err)
		}
	}
	return t, nil
}

// postgresType returns the checks for a type as format_type spells it. One that
// we do not know gets text, for the server to convert.
func postgresType(declaration string) sink.Type {
	base, _, _ := strings.Cut(declaration, " with")
	column, err := sink.ParseColumn("", base)
	if err != nil || base == "money" || strings.HasPrefix(base, "bit") || strings.HasSuffix(declaration, "]") {
		return sink.Type{Name: declaration}
	}
	t := inPostgres(column.Type)
	t.Name = declaration
	return t
}

// inPostgres returns what PostgreSQL's form of a declared type can hold.
func inPostgres(t sink.Type) sink.Type {
	switch t.Class {
	case sink.Text:
		t.Charset = sink.Postgres
	case sink.Datetime:
		if t.Name == "datetime" {
			t = sink.MustType("timestamp")
		}
		t.Scale, t.Offset = min(t.Scale, 6), false
	case sink.Decimal:
		if t.Name == "decimal" {
			t.Precision = 0
		}
	}
	return t
}

func (postgres) put(ctx context.Context, tx *sql.Tx, t *table, columns []int, rows []row) error {
	var names, values, sources, keys []string
	for i, place := range columns {
		// The cast has no length, since a cast to varchar(n) cuts without an error.
		name := doubleQuote(t.Columns[place].Name)
		names, values = append(names, name), append(values, fmt.Sprintf("(r ->> %d)::%s", i, t.wire[place]))
		if slices.Contains(t.key, place) {
			keys = append(keys, name)
		}
	}
	conflict := ""
	if len(t.key) > 0 {
		names, values = append(names, originColumn), append(values, fmt.Sprintf("r ->> %d", len(columns)))
		for _, name := range names {
			sources = append(sources, "excluded."+name)
		}
		conflict = fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", strings.Join(keys, ", "), t.assignments(columns, names, sources, "bytea"))
	}
	text := fmt.Sprintf("INSERT INTO %s AS t (%s) SELECT %s FROM jsonb_array_elements($1::text::jsonb) AS r%s",
		t.quoted, strings.Join(names, ", "), strings.Join(values, ", "), conflict)
	_, err := tx.ExecContext(ctx, text, t.payload(columns, rows))
	return err
}

func (postgres) classify(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch class := failure.Code[:min(len(failure.Code), 2)]; {
	case class == "21" || class == "22" || class == "23" || failure.Code == "54000": // 54000: too large for an index
		return &sink.Refusal{Item: sink.Unknown, Reason: strings.TrimSpace(failure.Message + " " + failure.Detail)}
	case class == "40" || failure.Code == "53300": // a deadlock; too many connections
		return &sink.Throttle{Err: err}
	case class == "42" || class == "28" || class == "3D" || class == "3F" || failure.Code == "53100": // 53100: the disk is full
		return sink.Setupf("%v", err)
	}
	return err
}
