package sqltable

import (
	"slices"
	"strings"
)

// A statement is rows that one statement can store.
type statement struct {
	columns []int
	rows    []row
}

// plan combines the rows of each key, and splits the result into what single statements can store.
func (t *table) plan(rows []row) ([]statement, error) {
	if len(t.key) == 0 {
		return t.byDefaults(rows), nil
	}
	rounds, err := t.rounds(rows)
	if err != nil {
		return nil, err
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
	places := make(map[string]place, len(rows))  // by exact key
	nextRound := make(map[string]int, len(rows)) // by loose key
	for _, r := range rows {
		if at, seen := places[r.key]; seen {
			combined, err := t.combine(rounds[at.round][at.index], r)
			if err != nil {
				return nil, err
			}
			rounds[at.round][at.index] = combined
			continue
		}
		loose := t.looseKeyOf(r)
		round := nextRound[loose]
		nextRound[loose]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		places[r.key] = place{round, len(rounds[round])}
		rounds[round] = append(rounds[round], r)
	}
	// Writers that lock keys in one order seldom deadlock.
	for _, round := range rounds {
		slices.SortFunc(round, func(a, b row) int { return strings.Compare(a.key, b.key) })
	}
	return rounds, nil
}

// looseKeyOf returns a row's key without regard to letter case or trailing spaces.
func (t *table) looseKeyOf(r row) string {
	key := ""
	for _, place := range t.key {
		text := r.cells[place].Value.AsText().Text()
		key += strings.ToLower(strings.TrimRight(text, " ")) + "\x00"
	}
	return key
}

// byDefaults groups rows by the columns that they leave to their defaults. A statement
// that named such a column would store NULL in it.
func (t *table) byDefaults(rows []row) []statement {
	if len(t.defaulted) == 0 {
		return []statement{{columns: t.namedColumns(rows[0]), rows: rows}}
	}
	var groups []statement
	places := map[string]int{}
	given := make([]byte, len(t.defaulted)) // a flag for each column that has a default
	for _, r := range rows {
		clear(given)
		for i, place := range t.defaulted {
			if r.cells[place].Given {
				given[i] = 1
			}
		}
		group, seen := places[string(given)]
		if !seen {
			group = len(groups)
			places[string(given)] = group
			groups = append(groups, statement{columns: t.namedColumns(r)})
		}
		groups[group].rows = append(groups[group].rows, r)
	}
	return groups
}

// namedColumns returns the columns that the statement of a row must name.
func (t *table) namedColumns(r row) []int {
	var places []int
	for place, column := range t.Columns {
		if !column.HasDefault || r.cells[place].Given {
			places = append(places, place)
		}
	}
	return places
}
