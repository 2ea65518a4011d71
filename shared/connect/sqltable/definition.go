package sqltable

import (
	"fmt"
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
	for _, column := range s.definedColumns() {
		line := s.quote(column.Name) + " " + s.typeName(column.Type)
		inKey := sink.IndexOf(s.Key, column.Name) >= 0
		if inKey {
			key = append(key, s.quote(column.Name))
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

// maxKeyLength is how many characters of nvarchar fit in the 900 bytes of an index key.
const maxKeyLength = 450

// definedColumns returns the declared columns. If there are none, it returns the query's, as text,
// which holds any value.
func (s *spec) definedColumns() []sink.Column {
	if len(s.declared) > 0 {
		return s.declared
	}
	var columns []sink.Column
	for _, selected := range s.Selected.Columns {
		declaration := "nvarchar(max)"
		if sink.IndexOf(s.Key, selected.Name) >= 0 {
			declaration = fmt.Sprintf("nvarchar(%d)", maxKeyLength/len(s.Key))
		} else if sink.IndexOf(s.Accumulate, selected.Name) >= 0 {
			declaration = "float"
		}
		columns = append(columns, sink.Column{Name: selected.Name, Type: sink.MustType(declaration)})
	}
	return columns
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
	t := inPostgres(declared)
	switch {
	case t.Class == sink.Text && t.Length > 0:
		return fmt.Sprintf("varchar(%d)", t.Length)
	case t.Class == sink.Text:
		return "text"
	case t.Class == sink.Decimal && t.Precision > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Class == sink.Datetime && t.Name != "date":
		return fmt.Sprintf("timestamptz(%d)", t.Scale)
	}
	if name, differs := postgresNames[declared.Name]; differs {
		return name
	}
	return declared.Name
}
