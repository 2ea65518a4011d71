package sqltable

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/connect"
	"sluice/shared/runtime/sink"
)

// Definition implements [connect.Definer]. The script makes the table of marks and the output's table,
// if they are missing.
func (c *Config) Definition(out connect.Output) (extension, script string) {
	s := c.spec(out)
	table := "-- The query selects *, so its columns are not known. Declare them under columns: in job.yaml."
	if s.columnsAreKnown() {
		table = s.createTable()
	}
	return ".sql", s.createMarks() + "\n\n" + table + "\n"
}

func (s *spec) columnsAreKnown() bool { return len(s.declared) > 0 || !s.Selected.Star }

func (s *spec) quote(name string) string {
	if s.postgres {
		return doubleQuote(name)
	}
	return bracket(name)
}

func (s *spec) typeName(t sink.Type) string {
	if s.postgres {
		return postgresTypeName(t)
	}
	return sqlServerTypeName(t)
}

func (s *spec) createMarks() string {
	if s.postgres {
		return postgresMarks
	}
	return sqlServerMarks
}

func (s *spec) createTable() string {
	var lines, key []string
	for _, column := range s.definedColumns(s.Selected.Names()) {
		line := s.quote(column.Name) + " " + s.typeName(column.Type)
		inKey := sink.IndexOf(s.Key, column.Name) >= 0
		if inKey {
			key = append(key, s.quote(column.Name))
		}
		// PostgreSQL's default collations already tell apart any two texts that differ.
		if inKey && column.Class == sink.Text && !s.postgres {
			line += " COLLATE " + binaryCollation
		}
		if column.NotNull || inKey {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	if len(key) > 0 {
		lines = append(lines, fmt.Sprintf("%s char(%d)", originColumn, sink.StampLength))
		lines = append(lines, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	table := quoteName(s.Table, s.quote)
	body := " (\n    " + strings.Join(lines, ",\n    ") + "\n);"
	if s.postgres {
		return "CREATE TABLE IF NOT EXISTS " + table + body
	}
	return "IF OBJECT_ID(N" + literal(table) + ") IS NULL\nCREATE TABLE " + table + body
}

// binaryCollation keeps aB and Ab apart, which Azure SQL's default collation takes for one key.
const binaryCollation = "Latin1_General_100_BIN2"

// definedColumns returns the declared columns, or else the named ones in the query's types.
func (s *spec) definedColumns(names []string) []sink.Column {
	columns := slices.Clone(s.declared)
	if len(columns) == 0 {
		for _, name := range names {
			columns = append(columns, sink.Column{Name: name, Type: s.typeFor(name)})
		}
	}
	if !s.postgres {
		s.sizeKeys(columns)
	}
	return columns
}

// typeFor returns the type of a column that is not declared. Text holds any value that the query cannot tell.
func (s *spec) typeFor(name string) sink.Type {
	t, known := s.Selected.Type(name)
	if sink.IndexOf(s.Key, name) >= 0 {
		// A float would round long integers that differ into one key.
		t, known = sink.TypeOf(s.Selected.Kind(name))
	}
	switch {
	case sink.IndexOf(s.Accumulate, name) >= 0 && t.Class != sink.Integer:
		return sink.MustType("float")
	case !known:
		return sink.MustType("nvarchar(max)")
	}
	return t
}

const (
	// indexKeyBytes is SQL Server's limit on the key of a clustered index.
	indexKeyBytes = 900
	// fixedKeyBytes is room for a key column that is no text. The largest is a decimal.
	fixedKeyBytes = 17
	// leastKeyLength is what a key gets if the others leave no room. The limit counts only the bytes in use.
	leastKeyLength = 32
)

// sizeKeys shares the room in an index among the key columns of unlimited text, which SQL Server cannot index.
func (s *spec) sizeKeys(columns []sink.Column) {
	room := indexKeyBytes
	var unlimited []*sink.Column
	for i, column := range columns {
		switch {
		case sink.IndexOf(s.Key, column.Name) < 0:
			continue
		case strings.HasSuffix(sqlServerTypeName(column.Type), "(max)"):
			unlimited = append(unlimited, &columns[i])
		case column.Class == sink.Text:
			room -= 2 * column.Length
		default:
			room -= fixedKeyBytes
		}
	}
	for _, column := range unlimited {
		base := strings.TrimSuffix(sqlServerTypeName(column.Type), "(max)")
		length := max(room/2/len(unlimited), leastKeyLength)
		column.Type = sink.MustType(fmt.Sprintf("%s(%d)", base, length))
	}
}

func sqlServerTypeName(t sink.Type) string {
	if t.Class == sink.JSON || t.Length > maxSizedText {
		return "nvarchar(max)"
	}
	return t.Name
}

// postgresNames holds the types that have no size, and another name in PostgreSQL.
var postgresNames = map[string]string{
	"bit": "boolean", "tinyint": "smallint", "float": "double precision", "uniqueidentifier": "uuid", "json": "jsonb",
}

func postgresTypeName(declared sink.Type) string {
	t := inPostgres(declared.WithFullDatetime())
	switch {
	case t.Class == sink.Text && t.Length > 0:
		return fmt.Sprintf("varchar(%d)", t.Length)
	case t.Class == sink.Text:
		return "text"
	case t.Class == sink.Decimal && t.Precision > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Class == sink.Datetime && t.Rounding != sink.ToDate:
		return fmt.Sprintf("timestamptz(%d)", t.Scale)
	case t.Class == sink.TimeOfDay:
		return fmt.Sprintf("time(%d)", t.Scale)
	}
	if name, differs := postgresNames[declared.Name]; differs {
		return name
	}
	return declared.Name
}
