package plan

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// A source is what FROM, a JOIN or an APPLY brings to a SELECT.
type source struct {
	relation
	name, alias string
	stage       *Node      // the join or APPLY that brings it
	time        *Expr      // its rows' own timestamp; nil unless it is a stream
	present     *Expr      // NULL where an outer join found no row; nil if it is not outer
	lag         value.Time // the most by which a joined row's time can pass its own
}

// A scope binds the expressions of one SELECT.
type scope struct {
	*planner
	items     []syntax.Item
	sources   []*source
	top       *Node
	partition []*Expr // the keys of PARTITION BY, which split all state
	group     *grouping
	match     *matching
	analytics []*Analytic

	context
	touched span
}

// A context says what an expression may use, by where it stands.
type context struct {
	clause     string // for messages
	aggregates bool
	analytic   bool
	aliases    bool
	elapsed    bool // DATEDIFF of two sources is a join's bound
}

// A span is a range of sources, which is empty if first is above last.
type span struct{ first, last int }

var noSources = span{first: MaxNodes, last: -1}

func (s *scope) touch(first, last int) {
	s.touched = span{min(s.touched.first, first), max(s.touched.last, last)}
}

// within runs bind in a context, and returns the sources that it read.
func (s *scope) within(c context, bind func()) span {
	outerContext, outerTouched := s.context, s.touched
	s.context, s.touched = c, noSources
	bind()
	touched := s.touched
	s.context = outerContext
	s.touch(outerTouched.first, outerTouched.last)
	return touched
}

func (s *scope) bindIn(c context, x syntax.Expr) (e *Expr) {
	s.within(c, func() { e = s.bind(x) })
	return e
}

func (p *planner) selectArm(arm *syntax.Select) relation {
	s := &scope{planner: p, items: arm.Items}
	from := s.source(arm.From, false)
	if scan := referenceScan(from.node); scan != nil && !p.joining {
		p.errors.Addf(arm.From.Pos, "%s is reference data, which can only be joined to a stream", scan.Source.Name).
			Hint("write FROM stream JOIN %s ON ...", scan.Source.Name)
	}
	s.top, from.stage = from.node, from.node
	for _, join := range arm.Joins {
		if join.Call != nil {
			s.apply(join)
		} else {
			s.join(join)
		}
	}
	s.filter(arm.Where, context{clause: "WHERE", analytic: true})
	scan := from.scan
	if arm.GroupBy != nil {
		s.groupBy(arm.GroupBy)
		scan = nil
	}
	s.filter(arm.Having, context{clause: "HAVING", aggregates: true, analytic: true, aliases: true})
	row := s.project(arm.Items)
	if arm.Distinct {
		row = s.distinct(arm, row)
	}
	return relation{node: s.top, row: row, scan: scan}
}

// source plans a source with its clauses, and adds it to the scope.
func (s *scope) source(from *syntax.Source, unbounded bool) *source {
	src := &source{relation: s.relation(from, unbounded), name: from.Name.Name, alias: from.Name.Name}
	if from.Alias.Name != "" {
		src.alias = from.Alias.Name
	}
	alone := &scope{planner: s.planner, sources: []*source{src}}
	if from.Timestamp != nil {
		alone.clause = "TIMESTAMP BY"
		s.stamp(src.node, alone.bindAll(append([]syntax.Expr{from.Timestamp}, from.Over...)), from.Timestamp.Span())
	}
	alone.clause = "PARTITION BY"
	alone.partition = alone.bindAll(from.PartitionBy)
	if from.Match != nil {
		src.relation = alone.matchRecognize(from.Match)
		if from.Match.Alias.Name != "" {
			src.alias = from.Match.Alias.Name
		}
	} else if len(s.sources) == 0 {
		s.partition = alone.partition
	}
	if referenceScan(src.node) == nil {
		src.time = s.computeAt(src.node, src.alias+" time", &Expr{Op: Timestamp, Kind: value.Datetime})
	}
	s.add(src, from.Pos)
	return src
}

func (s *scope) add(src *source, pos diag.Pos) {
	if src.alias != "" && s.sourceNamed(src.alias) >= 0 {
		s.errors.Addf(pos, "two sources are named %s", src.alias).Hint("give each an alias of its own")
	}
	s.sources = append(s.sources, src)
}

func (s *scope) sourceNamed(name string) int {
	s.spend(len(s.sources) / 8)
	return slices.IndexFunc(s.sources, func(src *source) bool { return value.SameName(src.alias, name) })
}

// computeAt returns a column that has the value of e in the rows of n.
func (p *planner) computeAt(n *Node, name string, e *Expr) *Expr {
	c := &Column{Name: name, Kind: e.Kind}
	p.insertAbove(n, &Compute{Columns: []*Column{c}, Exprs: one(e)})
	return read(c)
}

func (s *scope) filter(condition syntax.Expr, c context) {
	if condition != nil {
		s.top = s.node(&Filter{s.lift(s.bindIn(c, condition))}, s.top)
	}
}

// project binds the select list, and returns the row.
func (s *scope) project(items []syntax.Item) *Expr {
	var names []string
	var values []*Expr
	taken := map[string]bool{}
	given := s.columnNames(items)
	for _, name := range given {
		taken[fold(name)] = true
	}
	s.context = context{clause: "SELECT", aggregates: true, analytic: true}
	for i, item := range items {
		star, isStar := item.Expr.(*syntax.Star)
		if !isStar {
			names, values = append(names, given[i]), append(values, s.lift(s.bind(item.Expr)))
			continue
		}
		if item.Alias.Name != "" {
			s.errors.Addf(item.Alias.Pos, "* cannot have an alias").Hint("for the whole event as one column, select the name of its source")
		}
		for _, record := range s.starRecords(star) {
			s.spend(len(record.Args))
			for j, name := range record.Names {
				e := record.Args[j]
				if name == "" {
					e = e.Args[0]
				} else if taken[fold(name)] {
					continue
				}
				taken[fold(name)] = true
				names, values = append(names, name), append(values, s.lift(at(star.Pos, e)))
			}
		}
	}
	compute := &Compute{}
	for i, e := range values {
		if e.Op != Read && e.Op != invalid {
			c := &Column{Name: names[i], Kind: e.Kind}
			compute.Columns, compute.Exprs, values[i] = append(compute.Columns, c), append(compute.Exprs, e), read(c)
		}
	}
	s.top = s.node(compute, s.top)
	return s.record(names, values)
}

// starRecords returns the Records whose fields a star stands for.
func (s *scope) starRecords(star *syntax.Star) (records []*Expr) {
	if star.X == nil {
		s.touch(0, len(s.sources)-1)
		for _, src := range s.sources {
			records = append(records, src.row)
		}
		return records
	}
	if i := s.asSource(star.X); i >= 0 {
		s.touch(i, i)
		return one(s.sources[i].row)
	}
	return one(s.record([]string{""}, one(s.bind(star.X))))
}

// columnNames names each item that is not a star.
func (s *scope) columnNames(items []syntax.Item) []string {
	names := make([]string, len(items))
	taken := map[string]bool{}
	for i, item := range items {
		name := item.Alias
		switch x := item.Expr.(type) {
		case *syntax.Star:
			continue
		case *syntax.Name:
			name = orElse(name, x.Ident)
		case *syntax.Field:
			name = orElse(name, x.Name)
		}
		names[i] = name.Name
		if name.Name != "" && taken[fold(name.Name)] {
			s.errors.Addf(name.Pos, "two columns are named %s", name.Name).Hint("give one of them another name with AS")
		}
		taken[fold(name.Name)] = true
	}
	for i, item := range items {
		if _, isStar := item.Expr.(*syntax.Star); isStar || names[i] != "" {
			continue
		}
		stem := "expr"
		if call, ok := item.Expr.(*syntax.Call); ok {
			stem = strings.ToLower(call.Name.Name)
		}
		names[i] = stem
		for n := 1; taken[names[i]]; n++ {
			s.spend(1)
			names[i] = fmt.Sprint(stem, n)
		}
		taken[names[i]] = true
	}
	return names
}

func orElse(name, other syntax.Ident) syntax.Ident {
	if name.Name == "" {
		return other
	}
	return name
}

// distinct keeps one of each row that a window gives.
func (s *scope) distinct(arm *syntax.Select, row *Expr) *Expr {
	if s.group == nil {
		s.errors.Addf(arm.Pos, "SELECT DISTINCT needs a window").
			Hint("GROUP BY the columns and a window, such as TumblingWindow(minute, 1) or System.Timestamp()")
		return row
	}
	group := &Group{Windows: []*Window{snapshotWindow()}}
	var values []*Expr
	for i, e := range row.Args {
		if e.Op == Spread {
			e = e.Args[0]
		}
		c := &Column{Name: row.Names[i], Kind: e.Kind}
		group.Keys, group.KeyColumns, values = append(group.Keys, e), append(group.KeyColumns, c), append(values, read(c))
	}
	s.top = s.node(group, s.top)
	return s.record(row.Names, values)
}
