package engine

import (
	"fmt"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// A Reference is reference data that the query joins.
type Reference struct {
	Input
	lookups []lookup
}

// A lookup is one join to a reference. Each has its own filters, columns and key, and so its own index.
type lookup struct {
	statement *Statement
	join      *plan.Node
}

func (s *Statement) addLookup(n *plan.Node, join *plan.Join) {
	r := s.program.References[s.sources[join.Reference]]
	s.lookups[join] = len(r.lookups)
	r.lookups = append(r.lookups, lookup{statement: s, join: n})
}

// A Table is one version of reference data. It does not change, so goroutines can share it.
type Table struct {
	// Skipped counts the rows left out because a CREATE TABLE or an expression
	// failed on them, and Reason is the first such failure.
	Skipped int
	Reason  error

	indexes []index // by lookup
	counts  map[*Statement][]int64
}

// An index holds the rows of one lookup under their keys.
type index map[string][][]value.Value

// Tables returns the version of a reference that is in force at a time, and never nil.
type Tables func(reference int, at value.Time) *Table

// NewTable indexes rows that have the slots of r.Shape. It copies what it keeps.
// It fails only if no row at all is usable, which points to the wrong file.
func (r *Reference) NewTable(rows [][]value.Value) (*Table, error) {
	t := &Table{counts: map[*Statement][]int64{}}
	skipped := make([]bool, len(rows)) // a row counts once, however many lookups fail on it
	for _, l := range r.lookups {
		ev := l.statement.newEvaluator(nil)
		if counts := t.counts[l.statement]; counts != nil {
			ev.counts = counts
		}
		index := index{}
		load := ev.loader(l.join, index)
		for i, slots := range rows {
			err := load(slots)
			if err == nil || skipped[i] {
				continue
			}
			skipped[i] = true
			t.Skipped++
			if t.Reason == nil {
				t.Reason = fmt.Errorf("row %d of %s: %w", i+1, r.Name, err)
			}
		}
		t.indexes = append(t.indexes, index)
		t.counts[l.statement] = ev.counts
	}
	if len(rows) > 0 && t.Skipped == len(rows) {
		return nil, fmt.Errorf("no row of the reference data is usable: %w", t.Reason)
	}
	return t, nil
}

// RowCounts returns how many rows left each of a statement's Operators as the table was built.
func (t *Table) RowCounts(s *Statement) []int64 { return t.counts[s] }

// loader returns a function that runs a row through the right side of a join, into an index.
func (ev *evaluator) loader(n *plan.Node, index index) func(slots []value.Value) error {
	join := n.Op.(*plan.Join)
	right := n.Inputs[1]
	columns := ev.layout(right.Live)
	rightKey := ev.joinKey(join.RightKeys)
	addToIndex := func() error {
		key, hasKey, err := rightKey.get()
		if hasKey {
			index[string(key)] = append(index[string(key)], columns.clone())
		}
		return err
	}
	var start push
	ev.connect(right, addToIndex, func(n *plan.Node, next push) bool {
		if n.Op != join.Reference {
			return false
		}
		start = ev.counted(n, next)
		return true
	})
	scanner := ev.scanner(join.Reference)
	return func(slots []value.Value) error {
		ev.expanded = 0
		scanner.load(slots)
		if err := scanner.convert(); err != nil {
			return err
		}
		return start()
	}
}

// joinReference pairs each row of a stream with the reference data that is in force at its time.
func (ev *evaluator) joinReference(n *plan.Node, join *plan.Join, next push) push {
	right := ev.layout(n.Inputs[1].Live)
	leftKey := ev.joinKey(join.LeftKeys)
	test := ev.condition(join.Condition)
	reference := ev.sources[join.Reference]
	lookup := ev.lookups[join]
	return func() error {
		key, hasKey, err := leftKey.get()
		if err != nil {
			return err
		}
		var candidates [][]value.Value
		if hasKey {
			candidates = ev.tables(reference, ev.now).indexes[lookup][string(key)]
		}
		matched := false
		for _, row := range candidates {
			right.load(row)
			passes, err := test()
			if passes == yes {
				matched = true
				err = next()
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
