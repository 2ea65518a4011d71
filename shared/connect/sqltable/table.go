package sqltable

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// A table is what a database said of an output's table. Once bound, it never changes.
type table struct {
	*sink.Table
	output    string // "job/output"
	quoted    string // its name in a statement
	wire      []wire // how each column's values travel in a statement
	slots     []int  // each column's place in a row of the embedded database
	grows     bool   // it gains columns as they appear
	hasOrigin bool   // it has the originColumn
	described time.Time

	originWire wire
	// ignoresBlanks says that trailing blanks do not count in a key, as in SQL Server under any collation.
	ignoresBlanks bool

	// These hold places in Columns.
	key, accumulate []int
	defaulted       []int // the columns that a row may leave to the database
}

// summable are the classes of the columns that can be accumulated.
var summable = []sink.Class{sink.Integer, sink.Float, sink.Decimal, sink.Any}

// bind checks that the query's rows can go into the table at all.
func (t *table) bind(s *spec) (err error) {
	t.described = time.Now()
	t.output = s.ID
	if err := t.Admit(s.Selected); err != nil {
		return err
	}
	for place, column := range t.Columns {
		if column.HasDefault {
			t.defaulted = append(t.defaulted, place)
		}
	}
	if len(s.Key) > 0 && !t.hasOrigin {
		return sink.Setupf("mode upsert needs a column that keeps an older row from replacing a newer one: "+
			"ALTER TABLE %s ADD %s char(%d)", t.quoted, originColumn, sink.StampLength)
	}
	t.key, err = t.places(s.Selected, "a key column", s.Key)
	if err != nil {
		return err
	}
	t.accumulate, err = t.places(s.Selected, "to be accumulated", s.Accumulate)
	for _, place := range t.accumulate {
		if column := t.Columns[place]; !slices.Contains(summable, column.Class) {
			return sink.Setupf("column %s is %s, and only numbers can be accumulated", column.Name, column.Type.Name)
		}
	}
	return err
}

// places finds columns that both the table and the query must have.
func (t *table) places(selected sink.Selection, role string, names []string) ([]int, error) {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = t.Place(name)
		if places[i] < 0 {
			return nil, sink.Setupf("there is no column %s, which is %s", name, role)
		}
	}
	return places, selected.Require(role, names...)
}

// A row is a row of the batch in the table's columns.
type row struct {
	index int // in the batch
	cells []sink.Cell

	key, stamp string // only if the table has a key
}

// fill gives r the values of a row of the batch. An error rejects the row.
func (t *table) fill(r *row, fitter *sink.Fitter, source *sink.Row) error {
	if err := fitter.Fit(source, r.cells); err != nil {
		return err
	}
	// A statement leaves out the columns that take their defaults, and it must name at least one.
	allHaveDefaults := len(t.Columns) > 0 && len(t.defaulted) == len(t.Columns)
	if allHaveDefaults && !slices.ContainsFunc(r.cells, func(c sink.Cell) bool { return c.Given }) {
		return errors.New("the row has none of the table's columns")
	}
	if len(t.key) == 0 {
		return nil
	}
	r.key = t.keyOf(r.cells)
	r.stamp = source.Origin.Stamp(t.output)
	return t.checkKeyed(r.cells)
}

func (t *table) checkKeyed(cells []sink.Cell) error {
	for _, place := range t.key {
		if cells[place].IsNull() {
			return fmt.Errorf("the key column %s is missing or null", t.Columns[place].Name)
		}
	}
	for _, place := range t.accumulate {
		if cell := cells[place]; !cell.IsNull() && !cell.IsNumber() {
			return fmt.Errorf("column %s holds %s, and only numbers can be accumulated",
				t.Columns[place].Name, cell.Brief())
		}
	}
	return nil
}

// keyOf returns the same text for keys that the database takes for one, whatever its collation.
// The cells are rounded already.
func (t *table) keyOf(cells []sink.Cell) string {
	var key []byte
	for _, place := range t.key {
		key = t.compared(&t.Columns[place], cells[place].Value).AppendKey(key)
	}
	return string(key)
}

// doubleDigits is how many digits of a decimal a double always keeps.
const doubleDigits = 15

// compared returns as much of a key's value as the database compares.
func (t *table) compared(column *sink.Column, v value.Value) value.Value {
	switch {
	case column.Class == sink.GUID:
		return value.Text(strings.ToLower(v.Text()))
	case column.Offset:
		instant, _ := value.ParseTime(v.Text()) // the column wrote this text
		return value.Instant(instant)
	case column.Class == sink.Decimal && len(v.String()) > doubleDigits:
		return v.AsText()
	case t.ignoresBlanks && strings.HasSuffix(v.Text(), " "):
		return value.Text(strings.TrimRight(v.Text(), " "))
	}
	return v
}

// combine returns the one row that stands for two with the same key: the newer, with the sums of both
// and the key as it was first spelt. It changes neither.
func (t *table) combine(stored, incoming row) (row, error) {
	kept := stored
	if sink.Replaces(incoming.stamp, stored.stamp) {
		kept = incoming
	}
	isRespelt := func(place int) bool { return kept.cells[place].Text() != stored.cells[place].Text() }
	if len(t.accumulate) > 0 || slices.ContainsFunc(t.key, isRespelt) {
		kept.cells = slices.Clone(kept.cells)
		for _, place := range t.key {
			kept.cells[place].Value = stored.cells[place].Value
		}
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
		return column.Convert(value.Double(a.Float() + b.Float()))
	}
	x, errA := sink.Exact(a)
	y, errB := sink.Exact(b)
	if errA != nil || errB != nil {
		return a, fmt.Errorf("column %s cannot add %s and %s", column.Name, a.Brief(), b.Brief())
	}
	return column.Convert(sink.ExactValue(new(big.Rat).Add(x, y)))
}
