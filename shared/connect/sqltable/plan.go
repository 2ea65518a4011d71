package sqltable

import (
	"slices"
	"strings"

	"sluice/shared/runtime/sink"
)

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
		rounds, err = t.rounds(rows)
		if err != nil {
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
		last[loose]++
		if round == len(rounds) {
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
			given[i] = 0
			if r.cells[place].Given {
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
