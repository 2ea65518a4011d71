package sink

import (
	"slices"

	"sluice/shared/query/value"
)

// A Selection is the schema of an output's rows, as far as the query knows it before any row arrives.
type Selection struct {
	Columns []value.Column
	Star    bool // rows can have more columns
	// StarColumns are those further columns whose kinds the query knows. A row need not have them.
	StarColumns []value.Column
	// AddsPartition says that the last column is a PartitionId that is there only as the output's partitionKey.
	AddsPartition bool
	// IgnoreExtra leaves out the columns that the table lacks. Otherwise such a column is a fault.
	IgnoreExtra bool
}

// A Field is one column of one row.
type Field struct {
	Name  string
	Value value.Value
}

// Names lists the columns.
func (s Selection) Names() []string {
	names := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = column.Name
	}
	return names
}

func (s Selection) place(name string) int {
	return slices.IndexFunc(s.Columns, func(column value.Column) bool { return value.SameName(column.Name, name) })
}

// Has reports whether the query names a column, in any letter case.
func (s Selection) Has(name string) bool { return s.place(name) >= 0 }

// Kind returns the kind of a column, even in a row where it is NULL.
// It is value.Null if the query does not know the kind.
func (s Selection) Kind(name string) value.Kind {
	if place := s.place(name); place >= 0 {
		return s.Columns[place].Kind
	}
	for _, column := range s.StarColumns {
		if value.SameName(column.Name, name) {
			return column.Kind
		}
	}
	return value.Null
}

// Type returns the type that a column gets in a new table. It reports false if the query cannot tell.
func (s Selection) Type(name string) (t Type, known bool) {
	kind := s.Kind(name)
	if place := s.place(name); kind == value.Null && place >= 0 && s.Columns[place].IsNumber {
		kind = value.Float
	}
	return TypeOf(kind)
}

// Require returns an [ErrSetup] if no row can have one of the columns. role says what the sink needs them for.
func (s Selection) Require(role string, columns ...string) error {
	for _, column := range columns {
		if !s.Star && !s.Has(column) {
			return Setupf("the query does not select %s, which is %s", column, role)
		}
	}
	return nil
}
