package sqltable

import (
	"fmt"
	"strings"

	"sluice/shared/runtime/sink"
)

// Definition returns the statements that make an output's table and the table
// of marks, if they are missing. Columns that are not declared become text,
// which holds any value.
func Definition(c Config) string {
	quote, typeName, marks := bracket, sqlServerTypeName, sqlServerMarks
	if c.Postgres {
		quote, typeName, marks = doubleQuote, postgresTypeName, postgresMarks
	}
	var lines, key []string
	for _, column := range c.definedColumns() {
		line := quote(column.Name) + " " + typeName(column.Type)
		if sink.IndexOf(c.Key, column.Name) >= 0 {
			column.NotNull, key = true, append(key, quote(column.Name))
		}
		if column.NotNull {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	text := marks + "\n\n"
	if len(c.Columns) == 0 && c.Selected.Star {
		return text + "-- The query selects *, so its columns are not known. Declare them under columns: in job.yaml.\n"
	}
	if len(key) > 0 {
		lines = append(lines, fmt.Sprintf("%s char(%d)", originColumn, sink.StampLength), "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	table := quoteName(c.Table, quote)
	if c.Postgres {
		text += "CREATE TABLE IF NOT EXISTS "
	} else {
		text += "IF OBJECT_ID(N'" + strings.ReplaceAll(table, "'", "''") + "') IS NULL\nCREATE TABLE "
	}
	return text + table + " (\n    " + strings.Join(lines, ",\n    ") + "\n);\n"
}

func (c *Config) definedColumns() []sink.Column {
	if len(c.Columns) > 0 {
		return c.Columns
	}
	var columns []sink.Column
	for _, name := range c.Selected.Names {
		declaration := "nvarchar(max)"
		if sink.IndexOf(c.Key, name) >= 0 {
			declaration = fmt.Sprintf("nvarchar(%d)", 450/len(c.Key)) // an index key has 900 bytes
		} else if sink.IndexOf(c.Accumulate, name) >= 0 {
			declaration = "float"
		}
		columns = append(columns, sink.Column{Name: name, Type: sink.MustType(declaration)})
	}
	return columns
}

func sqlServerTypeName(t sink.Type) string {
	if t.Class == sink.JSON || t.Length > 4000 {
		return "nvarchar(max)"
	}
	return t.Name
}

func postgresTypeName(declared sink.Type) string {
	switch t := inPostgres(declared); {
	case t.Class == sink.Text && t.Length > 0:
		return fmt.Sprintf("varchar(%d)", t.Length)
	case t.Class == sink.Decimal && t.Precision > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Class == sink.Datetime && t.Name != "date":
		return fmt.Sprintf("timestamptz(%d)", t.Scale)
	case t.Class == sink.Text:
		return "text"
	}
	if name, differs := map[string]string{
		"bit": "boolean", "tinyint": "smallint", "float": "double precision", "uniqueidentifier": "uuid", "json": "jsonb",
	}[declared.Name]; differs {
		return name
	}
	return declared.Name
}
