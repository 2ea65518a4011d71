package sqltable

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"sluice/shared/sink"
	"sluice/shared/value"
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
	if t.key, err = t.places(c, "a key column", c.Key); err != nil {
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
		if places[i] = t.Place(name); places[i] < 0 {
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

// A statement is rows that one statement can store.
type statement struct {
	columns []int
	rows    []row
}

// plan combines rows of one key, and parts those that one statement cannot hold.
func (t *table) plan(rows []row) ([]statement, error) {
	rounds := [][]row{rows}
	if len(t.key) > 0 {
		var err error
		if rounds, err = t.rounds(rows); err != nil {
			return nil, err
		}
	}
	var planned []statement
	for _, round := range rounds {
		planned = append(planned, t.byDefaults(round)...)
	}
	return planned, nil
}

// rounds returns one row for each key. Keys that differ only in case or in
// trailing spaces go in different rounds, since most collations take them for
// one key, and a statement may touch a row only once.
func (t *table) rounds(rows []row) ([][]row, error) {
	type place struct{ round, index int }
	var rounds [][]row
	places, last := make(map[string]place, len(rows)), make(map[string]int, len(rows))
	for _, r := range rows {
		key, loose := r.key, ""
		if at, seen := places[key]; seen {
			combined, err := t.combine(rounds[at.round][at.index], r)
			if err != nil {
				return nil, err
			}
			rounds[at.round][at.index] = combined
			continue
		}
		for _, column := range t.key {
			loose += strings.ToLower(strings.TrimRight(sink.AsText(r.cells[column].Value).Text(), " ")) + "\x00"
		}
		round := last[loose]
		if last[loose]++; round == len(rounds) {
			rounds = append(rounds, nil)
		}
		places[key] = place{round, len(rounds[round])}
		rounds[round] = append(rounds[round], r)
	}
	// Writers that lock keys in one order seldom deadlock.
	for _, round := range rounds {
		slices.SortFunc(round, func(a, b row) int { return strings.Compare(a.key, b.key) })
	}
	return rounds, nil
}

// byDefaults groups rows by the columns that they leave to their defaults: to
// name such a column would store NULL in it.
func (t *table) byDefaults(rows []row) []statement {
	var groups []statement
	places := map[string]int{}
	given := make([]byte, len(t.defaulted))
	for _, r := range rows {
		for i, place := range t.defaulted {
			if given[i] = 0; r.cells[place].Given {
				given[i] = 1
			}
		}
		group, seen := places[string(given)]
		if !seen {
			group, places[string(given)] = len(groups), len(groups)
			groups = append(groups, statement{})
			for place, column := range t.Columns {
				if !column.HasDefault || r.cells[place].Given {
					groups[group].columns = append(groups[group].columns, place)
				}
			}
			if len(t.defaulted) == 0 {
				groups[0].rows = rows
				break
			}
		}
		groups[group].rows = append(groups[group].rows, r)
	}
	return groups
}
