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

	indexes []*referenceIndex // by lookup
	counts  map[*Statement][]int64
}

// Tables returns the version of a reference that is in force at a time, and never nil.
type Tables func(reference int, at value.Time) *Table

// A TableBuilder makes a table a row at a time. It serves one goroutine.
type TableBuilder struct {
	name    string
	table   *Table
	loaders []func(slots []value.Value) error // by lookup
	rows    int
	lookups []lookup
}

// NewTableBuilder returns a builder that has no rows yet.
func (r *Reference) NewTableBuilder() *TableBuilder {
	t := &Table{counts: map[*Statement][]int64{}}
	b := &TableBuilder{name: r.Name, table: t, lookups: r.lookups}
	for _, l := range r.lookups {
		ev := l.statement.newEvaluator(nil)
		if counts := t.counts[l.statement]; counts != nil {
			ev.counts = counts
		}
		t.counts[l.statement] = ev.counts
		index := new(referenceIndex)
		t.indexes = append(t.indexes, index)
		b.loaders = append(b.loaders, ev.loader(l.join, index))
	}
	return b
}

// Add indexes a row that has the slots of the reference's Shape. It copies what it keeps.
func (b *TableBuilder) Add(slots []value.Value) {
	b.rows++
	var failure error // a row counts once, however many lookups fail on it
	for _, load := range b.loaders {
		if err := load(slots); failure == nil {
			failure = err
		}
	}
	if failure == nil {
		return
	}
	b.table.Skipped++
	if b.table.Reason == nil {
		b.table.Reason = fmt.Errorf("row %d of %s: %w", b.rows, b.name, failure)
	}
}

// Table ends the building. It fails if no row at all is usable, which points to the wrong file.
func (b *TableBuilder) Table() (*Table, error) {
	if b.rows > 0 && b.table.Skipped == b.rows {
		return nil, fmt.Errorf("no row of the reference data is usable: %w", b.table.Reason)
	}
	for i, index := range b.table.indexes {
		if err := index.finish(); err != nil {
			return nil, err
		}
		b.lookups[i].indexPairs(index)
	}
	return b.table, nil
}

// NewTable builds a table of rows that are all at hand.
func (r *Reference) NewTable(rows [][]value.Value) (*Table, error) {
	builder := r.NewTableBuilder()
	for _, slots := range rows {
		builder.Add(slots)
	}
	return builder.Table()
}

// Bytes returns about how much memory the table takes.
func (t *Table) Bytes() (size int64) {
	for _, index := range t.indexes {
		size += int64(index.bytes())
	}
	return size
}

// RowCounts returns how many rows left each of a statement's Operators as the table was built.
func (t *Table) RowCounts(s *Statement) []int64 { return t.counts[s] }

// loader returns a function that runs a row through the right side of a join, into an index.
func (ev *evaluator) loader(n *plan.Node, index *referenceIndex) func(slots []value.Value) error {
	join := n.Op.(*plan.Join)
	right := n.Inputs[1]
	columns := ev.layout(right.Live)
	rightKey := ev.joinKey(join.RightKeys)
	index.width = len(columns)
	var row []byte
	addToIndex := func() error {
		key, hasKey, err := rightKey.get()
		if hasKey {
			row = columns.encode(row[:0])
			index.add(hashKey(key), row)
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
