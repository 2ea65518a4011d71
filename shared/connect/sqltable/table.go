package sqltable

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// A table is what a database said of an output's table. Once bound, it never changes.
type table struct {
	*sink.Table
	quoted    string   // its name in a statement
	wire      []string // each column's type in a statement
	slots     []int    // each column's place in a row of the embedded database
	open      bool     // it gains columns as they appear
	hasOrigin bool
	described time.Time

	key, accumulate []int
	defaulted       []int // the columns that a row may leave to the database
}

// bind checks that the query's rows can go into the table at all.
func (t *table) bind(c *Config) (err error) {
	t.described = time.Now()
	if err := t.Admit(c.Selected); err != nil {
		return err
	}
	for place, column := range t.Columns {
		if column.HasDefault {
			t.defaulted = append(t.defaulted, place)
		}
	}
	if len(c.Key) > 0 && !t.hasOrigin {
		return sink.Setupf("mode upsert needs a column that keeps an older row from replacing a newer one: ALTER TABLE %s ADD %s char(%d)",
			t.quoted, originColumn, sink.StampLength)
	}
	t.key, err = t.places(c, "a key column", c.Key)
	if err != nil {
		return err
	}
	t.accumulate, err = t.places(c, "to be accumulated", c.Accumulate)
	for _, place := range t.accumulate {
		if column := t.Columns[place]; !slices.Contains([]sink.Class{sink.Integer, sink.Float, sink.Decimal, sink.Any}, column.Class) {
			return sink.Setupf("column %s is %s, and only numbers can be accumulated", column.Name, column.Type.Name)
		}
	}
	return err
}

func (t *table) places(c *Config, role string, names []string) ([]int, error) {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = t.Place(name)
		if places[i] < 0 {
			return nil, sink.Setupf("there is no column %s, which is %s", name, role)
		}
	}
	return places, c.Selected.Require(role, names...)
}

// A row is a row of the batch in the table's columns.
type row struct {
	index int
	cells []sink.Cell

	key, stamp string // only if the table has a key
}

// newWrite converts the batch's rows, and lists the names that had no column.
func (s *Sink) newWrite(t *table, batch *sink.Batch) (w *write, unknown []string) {
	w = &write{db: s.db, output: s.config.Output, table: t, batch: batch, rows: make([]row, 0, len(batch.Rows))}
	fitter := sink.Fitter{Table: t.Table, Strict: t.open}
	var cells []sink.Cell
	listed := map[string]bool{}
	for i := range batch.Rows {
		source, width := &batch.Rows[i], len(t.Columns)
		if len(cells) < width {
			cells = make([]sink.Cell, width*min(len(batch.Rows)-i, 256))
		}
		r := row{index: i, cells: cells[:width:width]}
		cells = cells[width:]
		err := fitter.Fit(source.Record(), r.cells)
		if err == nil && width > 0 && len(t.defaulted) == width && !slices.ContainsFunc(r.cells, func(c sink.Cell) bool { return c.Given }) {
			err = errors.New("the row has none of the table's columns") // no statement could name them
		}
		if err == nil && len(t.key) > 0 {
			r.key, r.stamp, err = t.keyOf(r), source.Origin.Stamp(), t.checkKeyed(r)
		}
		if err == nil {
			w.rows = append(w.rows, r)
			continue
		}
		w.misfits = append(w.misfits, sink.Rejection{Index: i, Reason: err.Error()})
		if _, lacks := errors.AsType[*sink.UnknownColumnError](err); lacks && t.open && source.Record().Len() <= maxColumns {
			for key := range source.Record().Fields() {
				if name := key.Text(); !listed[name] && t.Place(name) < 0 {
					listed[name], unknown = true, append(unknown, name)
				}
			}
		}
	}
	return w, unknown
}

func (t *table) checkKeyed(r row) error {
	for _, place := range t.key {
		if r.cells[place].IsNull() {
			return fmt.Errorf("the key column %s is missing or null", t.Columns[place].Name)
		}
	}
	for _, place := range t.accumulate {
		if cell := r.cells[place]; !cell.IsNull() && !cell.IsNumber() {
			return fmt.Errorf("column %s holds %s, and only numbers can be accumulated", t.Columns[place].Name, cell.Brief())
		}
	}
	return nil
}

func (t *table) keyOf(r row) string {
	var key []byte
	for _, place := range t.key {
		key = r.cells[place].AppendKey(key)
	}
	return string(key)
}

// combine returns what is left of two rows with one key. It changes neither.
func (t *table) combine(stored, incoming row) (row, error) {
	kept := stored
	if sink.Replaces(incoming.stamp, stored.stamp) {
		kept = incoming
	}
	if len(t.accumulate) > 0 {
		kept.cells = slices.Clone(kept.cells)
	}
	for _, place := range t.accumulate {
		sum, err := add(&t.Columns[place], stored.cells[place].Value, incoming.cells[place].Value)
		if err != nil {
			return row{}, &sink.Refusal{Item: sink.Unknown, Reason: err.Error()}
		}
		kept.cells[place] = sink.Cell{Value: sum, Given: true}
	}
	return kept, nil
}

func add(column *sink.Column, a, b value.Value) (value.Value, error) {
	switch {
	case a.IsNull():
		return b, nil
	case b.IsNull():
		return a, nil
	case column.Class == sink.Float:
		return value.Double(a.Float() + b.Float()), nil
	}
	x, errA := sink.Exact(a)
	y, errB := sink.Exact(b)
	if errA != nil || errB != nil {
		return a, fmt.Errorf("column %s cannot add %s and %s", column.Name, a.Brief(), b.Brief())
	}
	return column.Convert(sink.ExactValue(new(big.Rat).Add(x, y)))
}
