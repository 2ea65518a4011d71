// Package rowdiff compares two sets of rows, in any order. Start at [Compare].
package rowdiff

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sluice/shared/query/value"
)

// Options say which rows are the same.
type Options struct {
	// Key names the columns that pair rows up, so that a difference can be told
	// from a missing row. With none, only equal rows pair up.
	Key    []string
	Ignore []string
	// Tolerance is how far two floats may differ, as a share of the larger.
	// Two integers are equal only if they are the same.
	Tolerance float64
	// ExactNames tells names apart by letter case, and a missing column from a NULL.
	ExactNames bool
}

// A Difference is a row that only one side has, or a pair that differs.
type Difference struct {
	A, B    value.Value // NULL on the side that lacks the row
	Columns []string    // of a pair: those that differ
}

// Describe names the two sides a and b.
func (d Difference) Describe(a, b string) string {
	switch {
	case d.B.IsNull():
		return fmt.Sprintf("only in %s: %s", a, d.A.AppendJSON(nil))
	case d.A.IsNull():
		return fmt.Sprintf("only in %s: %s", b, d.B.AppendJSON(nil))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "differs: %s", d.A.AppendJSON(nil))
	for _, column := range d.Columns {
		inA, inB := d.A.Field(column).AppendJSON(nil), d.B.Field(column).AppendJSON(nil)
		fmt.Fprintf(&text, "\n  %s is %s in %s and %s in %s", column, inA, a, inB, b)
	}
	return text.String()
}

// Compare returns the differences. Names match in any letter case, a missing
// column is NULL, numbers compare by value, and so do two texts that are times.
func Compare(a, b []value.Value, o Options) []Difference {
	type group struct{ sides [2][]entry }
	groups, order := map[string]*group{}, []*group{}
	for side, rows := range [2][]value.Value{a, b} {
		for _, row := range rows {
			e := o.entryOf(row)
			g := groups[e.key]
			if g == nil {
				g = new(group)
				groups[e.key] = g
				order = append(order, g)
			}
			g.sides[side] = append(g.sides[side], e)
		}
	}
	var differences []Difference
	for _, g := range order {
		left, right := o.unmatched(g.sides[0], g.sides[1])
		for ; len(o.Key) > 0 && len(left) > 0 && len(right) > 0; left, right = left[1:], right[1:] {
			columns := o.Differing(left[0].row, right[0].row)
			differences = append(differences, Difference{left[0].row, right[0].row, columns})
		}
		for _, e := range left {
			differences = append(differences, Difference{A: e.row})
		}
		for _, e := range right {
			differences = append(differences, Difference{B: e.row})
		}
	}
	return differences
}

// An entry is a row as the text of all but its numbers, and its numbers.
type entry struct {
	row        value.Value
	key, shape string
	numbers    []value.Value
	exactNames bool
}

func (o Options) entryOf(row value.Value) entry {
	e := entry{row: row, exactNames: o.ExactNames}
	e.shape = string(e.flatten(nil, row, o.Ignore))
	e.key = e.shape
	if len(o.Key) > 0 {
		var key []byte
		for _, column := range o.Key {
			key = normal(row.Field(column)).AppendKey(key)
		}
		e.key = string(key)
	}
	return e
}

func (e *entry) flatten(shape []byte, v value.Value, ignore []string) []byte {
	switch {
	case v.IsNumber():
		e.numbers = append(e.numbers, v)
		return append(shape, '#')
	case v.Kind() == value.Array:
		shape = append(shape, '[')
		for _, item := range v.Elements() {
			shape = e.flatten(shape, item, nil)
		}
		return append(shape, ']')
	case v.Kind() == value.Record:
		type field struct {
			name  string
			value value.Value
		}
		var fields []field
		for name, v := range v.Fields() {
			switch {
			case has(ignore, name.Text()):
			case e.exactNames:
				fields = append(fields, field{name.Text(), v})
			case !v.IsNull():
				fields = append(fields, field{strings.ToLower(name.Text()), v})
			}
		}
		slices.SortStableFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
		shape = append(shape, '{')
		for _, f := range fields {
			shape = e.flatten(value.AppendQuoted(shape, f.name), f.value, nil)
		}
		return append(shape, '}')
	}
	return normal(v).AppendKey(append(shape, '='))
}

func has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return value.SameName(name, other) })
}

// normal reads text as a time if it is one: services spell the same instant differently.
func normal(v value.Value) value.Value {
	if v.Kind() == value.String && strings.Contains(v.Text(), ":") {
		if t, err := value.ParseTime(v.Text()); err == nil {
			return value.Instant(t)
		}
	}
	return v
}

// unmatched takes away the rows that are on both sides.
func (o Options) unmatched(a, b []entry) (left, right []entry) {
	for _, side := range [][]entry{a, b} {
		slices.SortStableFunc(side, func(x, y entry) int { return Options{}.compare(x, y) })
	}
	for len(a) > 0 && len(b) > 0 {
		switch order := o.compare(a[0], b[0]); {
		case order < 0:
			left = append(left, a[0])
			a = a[1:]
		case order > 0:
			right = append(right, b[0])
			b = b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	left = append(left, a...)
	right = append(right, b...)

	// Floats that are nearly equal can sort either way. Few rows are left by
	// now, unless the sides really differ.
	const maxPairs = 1_000_000
	if o.Tolerance > 0 && len(left)*len(right) <= maxPairs {
		left = slices.DeleteFunc(left, func(x entry) bool {
			i := slices.IndexFunc(right, func(y entry) bool { return o.compare(x, y) == 0 })
			if i >= 0 {
				right = slices.Delete(right, i, i+1)
			}
			return i >= 0
		})
	}
	return left, right
}

func (o Options) compare(a, b entry) int {
	if order := strings.Compare(a.shape, b.shape); order != 0 {
		return order
	}
	return slices.CompareFunc(a.numbers, b.numbers, func(x, y value.Value) int {
		textX, textY := x.AppendJSON(nil), y.AppendJSON(nil)
		if !bytes.ContainsAny(textX, ".eE") && !bytes.ContainsAny(textY, ".eE") {
			// As text, since an integer can be too large for any type.
			return cmp.Or(cmp.Compare(x.Float(), y.Float()), bytes.Compare(textX, textY))
		}
		if math.Abs(x.Float()-y.Float()) <= o.Tolerance*max(math.Abs(x.Float()), math.Abs(y.Float())) {
			return 0
		}
		return cmp.Compare(x.Float(), y.Float())
	})
}

// Differing returns the columns whose values differ between two rows.
func (o Options) Differing(a, b value.Value) (columns []string) {
	whole := Options{Tolerance: o.Tolerance}
	for _, row := range []value.Value{a, b} {
		for field := range row.Fields() {
			name := field.Text()
			isCompared := !has(columns, name) && !has(o.Ignore, name)
			if isCompared && whole.compare(whole.entryOf(a.Field(name)), whole.entryOf(b.Field(name))) != 0 {
				columns = append(columns, name)
			}
		}
	}
	return columns
}
