package engine

import (
	"fmt"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// A Reference is reference data that the query joins.
type Reference struct {
	Input
	views []view
}

// A view is one join's use of a reference: its own filters, columns and key.
type view struct {
	statement *Statement
	join      *plan.Node
}

// A Table is one version of reference data. It does not change, so goroutines can share it.
type Table struct {
	// Skipped counts the rows left out because a CREATE TABLE or an expression
	// failed on them, and Reason is the first such failure.
	Skipped int
	Reason  error

	indexes []index
	counts  map[*Statement][]int64
}

// An index holds the rows of a view under their keys.
type index map[string][][]value.Value

// Tables returns the version of a reference that is in force at a time, and never nil.
type Tables func(reference int, at value.Time) *Table

// NewTable indexes rows that have the slots of r.Shape. It copies what it keeps.
// It fails only if no row at all is usable, which points to the wrong file.
func (r *Reference) NewTable(rows [][]value.Value) (*Table, error) {
	t := &Table{counts: map[*Statement][]int64{}}
	skipped := make([]bool, len(rows))
	for _, v := range r.views {
		m := v.statement.newMachine(nil)
		if counts := t.counts[v.statement]; counts != nil {
			m.counts = counts
		}
		index := index{}
		load := m.loader(v.join, index)
		for i, slots := range rows {
			if err := load(slots); err != nil && !skipped[i] {
				skipped[i], t.Skipped = true, t.Skipped+1
				if t.Reason == nil {
					t.Reason = fmt.Errorf("row %d of %s: %w", i+1, r.Name, err)
				}
			}
		}
		t.indexes, t.counts[v.statement] = append(t.indexes, index), m.counts
	}
	if len(rows) > 0 && t.Skipped == len(rows) {
		return nil, fmt.Errorf("no row of the reference data is usable: %w", t.Reason)
	}
	return t, nil
}

// RowCounts returns how many rows left each of a statement's Operators as the table was built.
func (t *Table) RowCounts(s *Statement) []int64 { return t.counts[s] }

// loader returns a function that runs a row through the right side of a join, into an index.
func (m *machine) loader(n *plan.Node, index index) func(slots []value.Value) error {
	join := n.Op.(*plan.Join)
	columns, key := m.layout(n.Inputs[1].Live), joinKey{exprs: m.exprs(join.RightKeys)}
	var start push
	m.connect(n.Inputs[1], func() error {
		key, ok, err := key.get()
		if ok {
			index[string(key)] = append(index[string(key)], columns.appendCopies(make([]value.Value, 0, len(columns))))
		}
		return err
	}, func(n *plan.Node, next push) bool {
		if n.Op == join.Reference {
			start = m.counted(n, next)
		}
		return start != nil
	})
	scanner := m.scanner(join.Reference)
	return func(slots []value.Value) error {
		m.expanded = 0
		scanner.load(slots)
		if err := scanner.convert(); err != nil {
			return err
		}
		return start()
	}
}

// A joinKey is the same for any two rows whose keys are equal, as 7 and '7' are.
// The join's condition has the last word.
type joinKey struct {
	exprs *exprs
	bytes []byte
}

// get reports false for a key that holds a NULL, and so matches nothing.
func (k *joinKey) get() (key []byte, ok bool, err error) {
	values, err := k.exprs.get()
	k.bytes = k.bytes[:0]
	for _, v := range values {
		switch v.Kind() {
		case value.Null:
			return nil, false, nil
		case value.String:
			if typed, ok := aggregate.Spelt(v); ok {
				v = typed
			} else if n := len(v.Text()); n == len("true") || n == len("false") {
				v = spelledBit(v)
			}
		case value.Bit:
			v = value.Int(v.Int())
		}
		k.bytes = v.AppendKey(k.bytes)
	}
	return k.bytes, err == nil, err
}

func spelledBit(v value.Value) value.Value {
	if isTrue := value.SameName(v.Text(), "true"); isTrue || value.SameName(v.Text(), "false") {
		return value.Int(value.Bool(isTrue).Int())
	}
	return v
}

// lookup joins a stream to reference data.
func (m *machine) lookup(n *plan.Node, join *plan.Join, next push) push {
	right, key, test := m.layout(n.Inputs[1].Live), joinKey{exprs: m.exprs(join.LeftKeys)}, m.condition(join.Condition)
	reference, view := m.sources[join.Reference], m.views[join]
	return func() error {
		key, ok, err := key.get()
		if err != nil {
			return err
		}
		var rows [][]value.Value
		if ok {
			rows = m.tables(reference, m.now).indexes[view][string(key)]
		}
		matched := false
		for _, row := range rows {
			right.load(row)
			t, err := test()
			if t == yes {
				matched, err = true, next()
			}
			if err != nil {
				return err
			}
		}
		if matched || !join.Outer {
			return nil
		}
		right.clear()
		return next()
	}
}
