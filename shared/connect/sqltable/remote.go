package sqltable

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// remote is what the two real databases share.
type remote struct{ db *sql.DB }

func newRemote(connector driver.Connector) remote {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	db.SetConnMaxIdleTime(3 * time.Minute) // Azure's load balancers drop a connection after four
	return remote{db}
}

func (r remote) Close() error                          { return r.db.Close() }
func (r remote) pool(context.Context) (*sql.DB, error) { return r.db, nil }

// add adds a column that the database listed, unless it is ours.
func (t *table) add(columns []sink.Column, column sink.Column, wire string) []sink.Column {
	if value.SameName(column.Name, originColumn) {
		t.hasOrigin = true
		return columns
	}
	t.wire = append(t.wire, wire)
	return append(columns, column)
}

func missingTable() error {
	return sink.Setupf("there is no such table, or the user may not see it; `sluice generate` writes its definition")
}

// payload returns rows as the one parameter of a statement: a JSON array of
// arrays, each ending in the row's stamp.
func (t *table) payload(columns []int, rows []row) string {
	var json []byte
	for i, r := range rows {
		json = append(json, ",["...)
		for _, place := range columns {
			v := r.cells[place].Value
			switch class := t.Columns[place].Class; {
			case class == sink.Any:
				v = sink.AsText(v)
			case class == sink.JSON && !v.IsNull():
				v = value.TextBytes(v.AppendJSON(nil))
			}
			json = append(v.AppendJSON(json), ',')
		}
		json = append(value.AppendQuoted(json, r.stamp), ']')
		if i == 0 {
			json = append(make([]byte, 0, len(json)*len(rows)*9/8), json...)
		}
	}
	json[0] = '['
	return string(append(json, ']'))
}

// assignments returns the SET list that does in SQL what [table.combine] does
// in Go, to the stored row t. names and sources end in the origin's column.
func (t *table) assignments(columns []int, names, sources []string, bytesType string) string {
	// Stamps are compared as bytes, since some collations sort "aa" after "f".
	newer := fmt.Sprintf("t.%[1]s IS NULL OR LEFT(t.%[1]s, %[3]d) <> LEFT(%[2]s, %[3]d) OR CAST(t.%[1]s AS %[4]s) <= CAST(%[2]s AS %[4]s)",
		originColumn, sources[len(columns)], sink.StampSource, bytesType)
	var list []string
	for i, name := range names {
		switch {
		case i < len(columns) && slices.Contains(t.key, columns[i]):
		case i < len(columns) && slices.Contains(t.accumulate, columns[i]):
			list = append(list, fmt.Sprintf("%[1]s = COALESCE(t.%[1]s + %[2]s, t.%[1]s, %[2]s)", name, sources[i]))
		default:
			list = append(list, fmt.Sprintf("%[1]s = CASE WHEN %[3]s THEN %[2]s ELSE t.%[1]s END", name, sources[i], newer))
		}
	}
	return strings.Join(list, ", ")
}
