package plan

import (
	"cmp"

	"sluice/shared/query/syntax"
)

// selectArm plans one SELECT, with its clauses in the order in which they run.
func (p *planner) selectArm(arm *syntax.Select) relation {
	s := &scope{planner: p, items: arm.Items}
	from := s.source(arm.From, false)
	if scan := referenceScan(from.node); scan != nil && !p.joining {
		p.errors.Addf(arm.From.Pos, "%s is reference data, which can only be joined to a stream", scan.Source.Name).
			Hint("write FROM stream JOIN %s ON ...", scan.Source.Name)
	}
	s.top = from.node
	from.joined = from.node
	for _, join := range arm.Joins {
		if join.Call != nil {
			s.apply(join)
		} else {
			s.join(join)
		}
	}
	s.filter(arm.Where, context{clause: whereClause, allowsAnalytics: true})
	scan := from.scan
	if arm.GroupBy != nil {
		s.groupBy(arm.GroupBy)
		scan = nil
	}
	s.filter(arm.Having, context{clause: "HAVING", allowsAggregates: true, allowsAnalytics: true, allowsAliases: true})
	row := s.project(arm.Items)
	var distinct *Group
	if arm.Distinct {
		row, distinct = s.distinct(arm, row)
	}
	return relation{node: s.top, row: row, scan: scan, partitionID: s.partitionAfter(distinct)}
}

// source plans a source with its clauses, and adds it to the scope.
func (s *scope) source(from *syntax.Source, unbounded bool) *source {
	src := &source{
		relation: s.relation(from, unbounded),
		name:     from.Name.Name,
		alias:    cmp.Or(from.Alias.Name, from.Name.Name),
	}
	// The clauses of a source can read no other source.
	alone := &scope{planner: s.planner, sources: []*source{src}}
	if from.Timestamp != nil {
		alone.clause = "TIMESTAMP BY"
		keys := alone.bindAll(append([]syntax.Expr{from.Timestamp}, from.Over...))
		s.stamp(src.node, keys, from.Timestamp.Span())
	}
	alone.clause = partitionClause
	alone.partition = alone.bindAll(from.PartitionBy)
	if from.Match != nil {
		src.relation = alone.matchRecognize(from.Match)
		src.alias = cmp.Or(from.Match.Alias.Name, src.alias)
	} else if len(s.sources) == 0 {
		s.partition = alone.partition
	}
	if referenceScan(src.node) == nil {
		src.time = s.computeAt(src.node, src.alias+" time", rowTime())
	}
	s.addSource(src, from.Pos)
	return src
}

// computeAt returns a column that has the value of e in the rows of n.
func (p *planner) computeAt(n *Node, name string, e *Expr) *Expr {
	compute := &Compute{}
	column := compute.add(name, e)
	p.insertAbove(n, compute)
	return column
}

// add gives the operator one more column, and returns a Read of it.
func (o *Compute) add(name string, e *Expr) *Expr {
	c := &Column{Name: name, Kind: e.Kind}
	o.Columns = append(o.Columns, c)
	o.Exprs = append(o.Exprs, e)
	return read(c)
}

func (s *scope) filter(condition syntax.Expr, c context) {
	if condition == nil {
		return
	}
	bound := s.afterGroup(s.bindIn(c, condition))
	s.top = s.node(&Filter{bound}, s.top)
}

// distinct keeps one of each row that a window gives.
func (s *scope) distinct(arm *syntax.Select, row *Expr) (*Expr, *Group) {
	if s.group == nil {
		s.errors.Addf(arm.Pos, "SELECT DISTINCT needs a window").
			Hint("GROUP BY the columns and a window, such as TumblingWindow(minute, 1) or System.Timestamp()")
		return row, nil
	}
	// The rows of one window have one timestamp, so a snapshot window gathers them.
	group := &Group{Windows: []*Window{snapshotWindow()}}
	var fields fieldList
	for i, name := range row.Names {
		fields.add(name, read(group.addKey(name, fieldValue(row, i))))
	}
	s.top = s.node(group, s.top)
	return s.record(fields), group
}
