// Package table lays rows out in typed columns, for the formats that write a header or a schema.
//
// A schema is a tree of [Column]. A [Fitter] checks rows against it and makes it
// grow, and a format writes a [Sheet] of the rows that fit. The caller stores the
// schema, so that all files agree. Start at [NewFitter].
package table

import (
	"iter"
	"slices"

	"sluice/shared/query/value"
)

// A Sheet is the rows of one file, and their schema. Rows are JSON objects, or can be
// typed if there is a schema. See [value.TypedRow].
type Sheet struct {
	schema *Column
	rows   [][]byte
}

// NewSheet borrows rows that fit schema. The schema is nil for a format without columns.
// Sheets that share a schema can be written at the same time.
func NewSheet(schema *Column, rows [][]byte) *Sheet { return &Sheet{schema: schema, rows: rows} }

// Rows returns the rows.
func (s *Sheet) Rows() [][]byte { return s.rows }

// Grid returns the rows in the columns that a file has.
func (s *Sheet) Grid() Grid { return NewGrid(s.schema, slices.Values(s.rows)) }

// A Grid is rows with one cell for each column.
type Grid struct {
	// Columns are the grid's own copies. None of them, at any depth, waits for a value.
	Columns []*Column
	// Rows reuses one slice of cells for all the rows. The cells are not converted yet.
	Rows iter.Seq[[]value.Value]
}

// NewGrid lays out a stream of rows, each of which is borrowed until the next.
func NewGrid(schema *Column, rows iter.Seq[[]byte]) Grid {
	root := schema.Settled()
	if root == nil {
		// No format takes a schema with no columns.
		empty := func(yield func([]value.Value) bool) {
			for range rows {
				if !yield(make([]value.Value, 1)) {
					return
				}
			}
		}
		return Grid{Columns: []*Column{{Name: "_", Kind: String}}, Rows: empty}
	}
	cells := func(yield func([]value.Value) bool) {
		var reader value.RowReader
		for row := range rows {
			if !yield(root.Cells(reader.Record(row))) {
				return
			}
		}
	}
	return Grid{Columns: root.Children, Rows: cells}
}
