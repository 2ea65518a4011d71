package plan

import (
	"strings"
	"sync"

	"sluice/shared/query/value"
)

// A row stays in its partition through a step that does not select PartitionId. This file
// follows that column, and adds it to the plan only where a name would else be unknown.

// partitionOf returns the PartitionId of a relation's rows.
func (p *planner) partitionOf(r relation) *Expr {
	if named := p.named(r.row, PartitionID); named != nil {
		return named
	}
	if r.partitionID == nil {
		return onlyPartition()
	}
	return r.partitionID()
}

// onlyPartition is the PartitionId of rows that are made from all partitions at once.
func onlyPartition() *Expr { return &Expr{Op: Constant, Value: value.Int(0), Kind: value.Bigint} }

// unselectedPartition returns the PartitionId of the i-th source if that is what a name means, or else nil.
func (s *scope) unselectedPartition(i int, name string) *Expr {
	// Microsoft's templates also call it __partitionid.
	meansPartition := value.SameName(strings.TrimPrefix(name, "__"), PartitionID)
	if !meansPartition || s.sources[i].partitionID == nil {
		return nil
	}
	s.touch(i, i)
	return s.partitionOf(s.sources[i].relation)
}

// partitionAfter returns how to find the PartitionId of the rows that a SELECT gives.
// distinct is the operator of its DISTINCT, or nil.
func (s *scope) partitionAfter(distinct *Group) func() *Expr {
	return sync.OnceValue(func() *Expr {
		id := s.partitionOf(s.sources[0].relation)
		if s.group != nil {
			id = s.asGroupKey(id)
		}
		switch {
		case id == nil:
			return onlyPartition()
		case distinct != nil:
			return read(distinct.addKey(PartitionID, id))
		}
		return id
	})
}

// partitionOfUnion returns how to find the PartitionId of the rows of a UNION.
func (p *planner) partitionOfUnion(union *Union, arms []relation) func() *Expr {
	return sync.OnceValue(func() *Expr {
		return read(p.unionColumn(union, PartitionID, func(arm int) *Expr { return p.partitionOf(arms[arm]) }))
	})
}

// withPartition adds the column PartitionId to the rows of a statement, unless they can have one already.
func (p *planner) withPartition(r relation) (_ relation, added bool) {
	if r.row.Open() || p.named(r.row, PartitionID) != nil {
		return r, false
	}
	row := fieldList{names: r.row.Names, values: r.row.Args}
	row.add(PartitionID, p.partitionOf(r))
	r.row = p.record(row)
	return r, true
}
