package sink

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/query/value"
)

// systemColumns are what SELECT * adds to an event. A table may do without them.
var systemColumns = []string{"EventProcessedUtcTime", "EventEnqueuedUtcTime", "PartitionId", "IoTHub"}

// A Table is a list of columns that rows are matched to by name, whatever the
// letter case. It never changes.
type Table struct {
	Name     string
	Columns  []Column
	places   map[string]int
	required []int
}

// NewTable keeps columns.
func NewTable(name string, columns []Column) *Table {
	t := &Table{Name: name, Columns: columns, places: make(map[string]int, len(columns))}
	for i, column := range columns {
		t.places[FoldName(column.Name)] = i
		if column.NotNull && !column.HasDefault {
			t.required = append(t.required, i)
		}
	}
	return t
}

// FoldName returns the same text for all spellings of one column's name.
func FoldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Place returns a column's index, or -1.
func (t *Table) Place(name string) int {
	if place, ok := t.places[FoldName(name)]; ok {
		return place
	}
	return -1
}

// Admit returns an [ErrSetup] if no row of the query could fit the table.
func (t *Table) Admit(selected Selection) error {
	for _, name := range selected.Names {
		if t.Place(name) < 0 && (!selected.Star || !slices.Contains(systemColumns, name)) {
			return Setupf("table %s has no column %s that can be written: add it, or take it out of the query", t.Name, name)
		}
	}
	for _, place := range t.required {
		if err := selected.Require("a required column of "+t.Name, t.Columns[place].Name); err != nil {
			return err
		}
	}
	return nil
}

// A Cell is a row's value for one column.
type Cell struct {
	value.Value
	Given bool // the row names the column, if only as NULL
}

// An UnknownColumnError is a value that has no column to go to.
type UnknownColumnError struct{ Table, Column string }

func (e *UnknownColumnError) Error() string {
	return fmt.Sprintf("table %s has no column %s", e.Table, value.Text(e.Column).Brief())
}

// A Fitter matches the rows of one batch to a table, on one goroutine.
type Fitter struct {
	*Table
	// Strict makes every name that the table lacks an error, even where no
	// value would be lost.
	Strict bool

	// Rows mostly name their columns in the order of the row before.
	recent []namedPlace
}

type namedPlace struct {
	name  string
	place int
}

// Fit fills cells, which must be zero, with one converted value for each column.
func (f *Fitter) Fit(record value.Value, cells []Cell) error {
	for i, fields := 0, record.Cursor(); ; i++ {
		key, ok := fields.Next()
		if !ok {
			break
		}
		v, _ := fields.Next()
		name := key.Text()
		if i == len(f.recent) {
			f.recent = append(f.recent, namedPlace{name, f.Place(name)})
		} else if f.recent[i].name != name {
			f.recent[i] = namedPlace{name, f.Place(name)}
		}
		place := f.recent[i].place
		if place < 0 {
			if !f.Strict && (v.IsNull() || slices.Contains(systemColumns, name)) {
				continue
			}
			return &UnknownColumnError{f.Name, name}
		}
		v, err := f.Columns[place].Convert(v)
		if err != nil {
			return err
		}
		if cell := cells[place]; cell.Given && cell.String() != v.String() {
			return fmt.Errorf("column %s is given twice, as %s and %s", f.Columns[place].Name, cell.Brief(), v.Brief())
		}
		cells[place] = Cell{v, true}
	}
	for _, place := range f.required {
		if !cells[place].Given {
			return fmt.Errorf("the required column %s is missing", f.Columns[place].Name)
		}
	}
	return nil
}

// Reshape returns a row as a JSON object in the table's names and types.
func (t *Table) Reshape(row *Row) ([]byte, error) {
	cells := make([]Cell, len(t.Columns))
	if err := (&Fitter{Table: t}).Fit(row.Record(), cells); err != nil {
		return nil, err
	}
	object := append(make([]byte, 0, len(row.Data)+16), '{')
	for i, cell := range cells {
		if cell.Given {
			object = AppendField(object, t.Columns[i].Name, cell.Value)
		}
	}
	return append(object, '}'), nil
}
