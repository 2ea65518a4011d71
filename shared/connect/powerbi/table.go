package powerbi

import (
	"cmp"
	"strings"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// The types of a column in Power BI.
const (
	typeBoolean  = "Boolean"
	typeInt64    = "Int64"
	typeDouble   = "Double"
	typeDateTime = "DateTime"
	typeString   = "String"
)

// doubleDigits is how many decimal digits a Double keeps.
const doubleDigits = 15

// A table is a table's definition, as the REST API spells it.
type table struct {
	Name    string   `json:"name"`
	Columns []column `json:"columns"`
}

type column struct {
	Name     string `json:"name"`
	DataType string `json:"dataType"`
}

// newTable returns a table of as many of the columns as fit, and a last one for the row's id.
func newTable(name string, columns []column) table {
	t := table{Name: name}
	for _, c := range columns[:min(len(columns), maxColumns)] {
		if c.Name != sink.RowIDColumn {
			t.Columns = append(t.Columns, column{c.Name, cmp.Or(c.DataType, typeString)})
		}
	}
	t.Columns = append(t.Columns, column{sink.RowIDColumn, typeString})
	return t
}

func declaredColumns(declared []sink.Column) []column {
	var columns []column
	for _, c := range declared {
		columns = append(columns, column{c.Name, dataType(c.Type)})
	}
	return columns
}

func dataType(t sink.Type) string {
	switch {
	case t.Class == sink.Bit:
		return typeBoolean
	case t.Class == sink.Integer:
		return typeInt64
	case t.Class == sink.Float, t.Class == sink.Decimal && t.Precision > 0 && t.Precision <= doubleDigits:
		return typeDouble
	case t.Class == sink.Datetime && !t.Offset:
		return typeDateTime
	}
	return typeString
}

// guessColumns returns the columns of some rows. One whose values differ in type is a String,
// and one with only NULLs has no type.
func guessColumns(items []sink.Item) []column {
	var columns []column
	var names []string
	for _, item := range items {
		for _, field := range item.Fields {
			guess := guessType(field.Value)
			place := sink.IndexOf(names, field.Name)
			switch {
			case place < 0:
				names = append(names, field.Name)
				columns = append(columns, column{field.Name, guess})
			case columns[place].DataType == "":
				columns[place].DataType = guess
			case guess != "" && guess != columns[place].DataType:
				columns[place].DataType = typeString
			}
		}
	}
	return columns
}

// guessType takes every number for a Double: an average of 5 may be 5.5 next time.
func guessType(v value.Value) string {
	switch v.Kind() {
	case value.Null:
		return ""
	case value.Bit:
		return typeBoolean
	case value.Bigint, value.Float:
		return typeDouble
	case value.Datetime:
		return typeDateTime
	}
	if _, err := value.ParseTime(v.Text()); err == nil && strings.HasSuffix(v.Text(), "Z") {
		return typeDateTime
	}
	return typeString
}
