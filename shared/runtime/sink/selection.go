package sink

import (
	"iter"
	"slices"

	"sluice/shared/query/value"
)

// A Selection is the schema of an output's rows, as far as the query knows it before any row arrives.
//
// A row is stored as JSON, which shows every kind but two things: which strings are datetimes, and the kind of a
// NULL. The selection knows both. So a sink that works by column takes its values from [Selection.Fields],
// [Selection.Value] or a [Fitter], and does not read Row.Data.
type Selection struct {
	Columns []Selected
	Star    bool // rows can have more columns
	// StarKinds gives the kinds of those further columns that the query knows, by name. A row need not have them.
	StarKinds map[string]value.Kind
	// AddsPartition says that the last column is a PartitionId that is there only as the output's partitionKey.
	AddsPartition bool
	// IgnoreExtra leaves out the columns that the table lacks. Otherwise such a column is a fault.
	IgnoreExtra bool
}

// A Selected is one column of a query's result.
type Selected struct {
	Name string
	Kind value.Kind // value.Null where only the values tell
	// IsNumber says that every value is a number, even if only the values tell which are whole.
	IsNumber bool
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
	return slices.IndexFunc(s.Columns, func(column Selected) bool { return value.SameName(column.Name, name) })
}

// Has reports whether the query names a column, in any letter case.
func (s Selection) Has(name string) bool { return s.place(name) >= 0 }

// Kind returns the kind of a column, even in a row where it is NULL.
// It is value.Null if the query does not know the kind.
func (s Selection) Kind(name string) value.Kind {
	if place := s.place(name); place >= 0 {
		return s.Columns[place].Kind
	}
	for starName, kind := range s.StarKinds {
		if value.SameName(starName, name) {
			return kind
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

// Fields yields a row's columns in order, each value of its real kind. Names and values borrow the row's Data.
func (s Selection) Fields(row *Row) iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		for key, v := range row.Record().Fields() {
			name := key.Text()
			if !yield(name, s.typed(name, v)) {
				return
			}
		}
	}
}

// Value returns one column of a row, of its real kind. It is NULL if the row has no such column.
func (s Selection) Value(row *Row, name string) value.Value {
	return s.typed(name, row.Record().Field(name))
}

// typed gives a value that was read from a row's JSON its real kind.
func (s Selection) typed(name string, v value.Value) value.Value {
	if v.Kind() != value.String || !isDatetimeText(v.Text()) || s.Kind(name) != value.Datetime {
		return v
	}
	instant, err := value.ParseTime(v.Text())
	if err != nil {
		return v
	}
	return value.Instant(instant)
}

// isDatetimeText reports whether text has the form in which the engine writes a datetime. A queued row may
// come from an earlier query, in which the column was text. Such text must keep its spelling.
func isDatetimeText(text string) bool {
	const form = "2006-01-02T15:04:05.0000000Z"
	return len(text) == len(form) && text[10] == 'T' && text[19] == '.' && text[len(form)-1] == 'Z'
}
