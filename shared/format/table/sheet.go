// Package table lays rows out in typed columns, for the formats that write a header or a schema.
//
// A [Sheet] gathers the rows of one file in memory, and finds columns that hold
// every value unchanged. A format then writes its [Grid].
package table

import (
	"fmt"
	"iter"

	"sluice/shared/query/value"
)

// maxColumns bounds the work of a file whose rows keep bringing new names.
const maxColumns = 1024

// A Sheet is the rows of one file, as JSON objects, and the columns that have been fitted to them.
type Sheet struct {
	rows    [][]byte
	columns []Column
	indexes map[string]int // of columns, by the folded name and by each spelling seen
}

// NewSheet returns a sheet with no rows, which starts with the declared columns.
func NewSheet(declared []Column) *Sheet {
	s := &Sheet{indexes: map[string]int{}}
	for _, column := range declared {
		s.addColumn(column)
	}
	return s
}

// Add appends a row, and borrows it.
func (s *Sheet) Add(row []byte) { s.rows = append(s.rows, row) }

// Rows returns the rows that were added.
func (s *Sheet) Rows() [][]byte { return s.rows }

// Fit adds and widens columns until they hold a row. After an error, the row must not be added.
func (s *Sheet) Fit(row []byte) error {
	var given [maxColumns]bool
	record := value.RawComposite(value.Record, row, false)
	for key, v := range record.Fields() {
		name := key.Text()
		index, known := s.indexOf(name)
		if !known {
			index = len(s.columns)
		}
		if index >= maxColumns {
			return fmt.Errorf("column %s is past the %d that a file has room for", key.Brief(), maxColumns)
		}
		if !known {
			s.addColumn(Column{Name: name})
		}
		if given[index] {
			if err := checkRepeatsAgree(record, name, v); err != nil {
				return err
			}
		}
		given[index] = true
		s.columns[index].widen(v)
	}
	return nil
}

func checkRepeatsAgree(record value.Value, name string, v value.Value) error {
	for key, other := range record.Fields() {
		if value.SameName(key.Text(), name) && other.String() != v.String() {
			return fmt.Errorf("column %s is given twice, as %s and %s", name, other.Brief(), v.Brief())
		}
	}
	return nil
}

func (s *Sheet) addColumn(column Column) {
	s.indexes[value.FoldName(column.Name)] = len(s.columns)
	s.columns = append(s.columns, column)
}

// indexOf finds the column of a name, whatever its case.
func (s *Sheet) indexOf(name string) (index int, known bool) {
	index, known = s.indexes[name]
	if known {
		return index, true
	}
	index, known = s.indexes[value.FoldName(name)]
	if known {
		s.indexes[name] = index // the next row need not fold this spelling
	}
	return index, known
}

// A Grid is rows with one cell for each column.
type Grid struct {
	Columns []Column
	// Rows can be ranged over many times. It reuses one slice of cells for all the rows.
	Rows iter.Seq[[]value.Value]
}

// Grid returns the rows in the sheet's columns. Each row must have passed [Sheet.Fit].
func (s *Sheet) Grid() Grid {
	if len(s.columns) == 0 {
		s.addColumn(Column{Name: "_"}) // no format takes a schema with no columns
	}
	return Grid{Columns: s.columns, Rows: s.yieldCells}
}

func (s *Sheet) yieldCells(yield func([]value.Value) bool) {
	cells := make([]value.Value, len(s.columns))
	for _, row := range s.rows {
		clear(cells)
		for key, v := range value.RawComposite(value.Record, row, false).Fields() {
			index, _ := s.indexOf(key.Text())
			cells[index] = v
		}
		if !yield(cells) {
			return
		}
	}
}
