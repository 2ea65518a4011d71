package plan

import (
	"slices"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// A grouping is a Group whose aggregates are still being found.
type grouping struct {
	*Group
	results map[*Column]bool // the columns that exist after it
}

func (s *scope) groupBy(items []syntax.Expr) {
	g := &grouping{Group: &Group{WindowID: &Column{Name: "Id"}}, results: map[*Column]bool{}}
	g.results[g.WindowID] = true
	s.context = context{clause: "GROUP BY", analytic: true}
	var keys []*Expr
	for _, item := range items {
		call, isCall := item.(*syntax.Call)
		switch {
		case !isCall || !isWindow(call):
			keys = append(keys, s.bind(item))
		case g.Windows != nil:
			s.errors.Addf(call.Pos, "GROUP BY takes one window").Hint("for several at once, wrap them in Windows(...)")
		default:
			g.Windows = s.windows(call)
		}
	}
	if g.Windows == nil {
		if !slices.ContainsFunc(keys, func(e *Expr) bool { return e.Op == Timestamp || e.Op == invalid }) {
			s.errors.Addf(items[0].Span().To(items[len(items)-1].Span()), "GROUP BY needs a window, because a stream has no end").
				Hint("add one, such as TumblingWindow(minute, 1)")
		}
		g.Windows = []*Window{snapshotWindow()}
		keys = slices.DeleteFunc(keys, func(e *Expr) bool { return e.Op == Timestamp })
	}
	for _, key := range append(keys, s.partition...) {
		if !slices.ContainsFunc(g.Keys, func(other *Expr) bool { return s.same(key, other) }) {
			c := &Column{Name: key.Pos.Excerpt(), Kind: key.Kind}
			g.Keys, g.KeyColumns, g.results[c] = append(g.Keys, key), append(g.KeyColumns, c), true
		}
	}
	s.group, s.top = g, s.node(g.Group, s.top)
}

// grouped returns e as a key of the group, or as a field of one. If it is
// neither, it returns nil.
func (s *scope) grouped(e *Expr) *Expr {
	if e.Op == Timestamp { // after the group, this is the end of the window
		return nil
	}
	if i := slices.IndexFunc(s.group.Keys, func(key *Expr) bool { return s.same(key, e) }); i >= 0 {
		return at(e.Pos, read(s.group.KeyColumns[i]))
	}
	if e.Op == Read && e.Column.parent != nil {
		if record := s.grouped(read(e.Column.parent)); record != nil {
			name := e.Column.Name
			if path := e.Column.Path; path != nil {
				name = path[len(path)-1]
			}
			return at(e.Pos, s.field(record, name))
		}
	}
	return nil
}

// lift restates an expression in the columns that exist after GROUP BY.
func (s *scope) lift(e *Expr) *Expr {
	if s.group == nil {
		return e
	}
	pos := e.Pos
	return s.rewrite(e, func(e *Expr) *Expr {
		if e.Pos.Source != nil {
			pos = e.Pos
		}
		switch key := s.grouped(e); {
		case key != nil:
			return key
		case e.Op == quoted && s.grouped(e.Args[0]) == nil:
			return e.Args[1]
		case e.Op != Read || s.group.results[e.Column]:
			return nil
		case slices.ContainsFunc(s.analytics, func(a *Analytic) bool { return a.Column == e.Column }):
			return s.fail(diag.Errorf(pos, "an analytic function cannot stand beside GROUP BY, which comes after it").
				Hint("do the two in separate steps of a WITH"))
		}
		return s.fail(diag.Errorf(pos, "%s is neither in GROUP BY nor inside an aggregate", pos.Excerpt()).
			Hint("add it to GROUP BY, or take one value of it, as with MAX or TopOne"))
	})
}

func (s *scope) aggregateCall(x *syntax.Call, function string) *Expr {
	switch over := x.Over; {
	case over != nil && (over.PartitionBy != nil || over.When != nil || over.OrderBy == nil) && function != UserAggregate:
		return s.fail(diag.Errorf(over.Pos, "this OVER needs LIMIT DURATION(unit, length)"))
	case s.clause == analyticClause:
		return s.fail(diag.Errorf(x.Pos, "an analytic function cannot read an aggregate, because it comes before GROUP BY").
			Hint("do the two in separate steps of a WITH"))
	case !s.aggregates:
		err := diag.Errorf(x.Pos, "an aggregate cannot stand in %s", s.clause)
		if s.clause == "WHERE" {
			err.Hint("filter groups with HAVING")
		}
		return s.fail(err)
	case s.group == nil:
		return s.fail(diag.Errorf(x.Pos, "%s needs a window", x.Name.Name).
			Hint("add GROUP BY TumblingWindow(minute, 1), or OVER (LIMIT DURATION(minute, 1))"))
	}
	var a *Aggregate
	s.within(context{clause: "another aggregate", analytic: true}, func() { a = s.aggregate(x, function) })
	for _, other := range s.group.Aggregates {
		if s.sameCall(a, other) {
			return read(other.Column)
		}
	}
	s.group.Aggregates, s.group.results[a.Column] = append(s.group.Aggregates, a), true
	return read(a.Column)
}

func (p *planner) sameCall(a, b *Aggregate) bool {
	p.spend(1)
	return a.Function == b.Function && a.Script == b.Script && a.Distinct == b.Distinct && p.allSame(a.Args, b.Args) &&
		slices.Equal(a.Descending, b.Descending) && slices.EqualFunc(a.Constants, b.Constants, sameValue)
}

// aggregate binds the arguments of an aggregate function.
func (s *scope) aggregate(x *syntax.Call, function string) *Aggregate {
	a := &Aggregate{Pos: x.Pos, Function: function, Distinct: x.Distinct, Column: &Column{Name: x.Excerpt()}}
	args, ordered := x.Args, false
	switch function {
	case "COUNT":
		a.Column.Kind = value.Bigint
		if x.Distinct || len(args) > 0 && !isStar(args[0]) {
			a.Args = one(s.valueOrEvent(args))
		}
	case "Collect":
		a.Args = one(s.valueOrEvent(args))
	case "CollectTop":
		a.Constants, args = []value.Value{s.bounded(args[0], 1, maxCount, true)}, args[1:]
		fallthrough
	case "TopOne":
		a.Args, ordered = one(s.valueOrEvent(args)), true
	case "PERCENTILE_CONT", "PERCENTILE_DISC":
		a.Constants, ordered = []value.Value{s.bounded(args[0], 0, 1, false)}, true
		if x.Over != nil && len(x.Over.OrderBy) > 1 {
			s.errors.Addf(x.Over.Pos, "%s orders by one value", function)
		}
	case UserAggregate:
		if len(args) != 1 || x.Over != nil {
			s.errors.Addf(x.Pos, "a user aggregate takes one argument, and no OVER").Hint("for several columns, pass the name of the source")
		}
		a.Script, a.Args = s.userFunction(x), []*Expr{s.valueOrEvent(args), s.timestamp()}
	default:
		a.Args = s.bindAll(args)
		if (function == "MIN" || function == "MAX") && a.Args[0].Kind == value.String {
			a.Column.Kind = value.String
		}
	}
	switch hasOrder := x.Over != nil && x.Over.OrderBy != nil; {
	case x.Distinct && function != "COUNT":
		s.errors.Addf(x.Pos, "only COUNT takes DISTINCT")
	case ordered && !hasOrder:
		s.errors.Addf(x.Pos, "%s needs OVER (ORDER BY ...)", function)
	case hasOrder && !ordered:
		s.errors.Addf(x.Over.Pos, "%s cannot take ORDER BY", x.Name.Name).Hint("events are taken in the order of their timestamps")
	case ordered:
		for _, order := range x.Over.OrderBy {
			a.Args, a.Descending = append(a.Args, s.bind(order.Expr)), append(a.Descending, order.Descending)
		}
	}
	return a
}

func isStar(x syntax.Expr) bool {
	star, ok := x.(*syntax.Star)
	return ok && star.X == nil
}

// valueOrEvent binds the first argument. If that is * or absent, it is the whole row.
func (s *scope) valueOrEvent(args []syntax.Expr) *Expr {
	star := &syntax.Star{}
	if len(args) > 0 {
		var ok bool
		star, ok = args[0].(*syntax.Star)
		if !ok {
			return s.bind(args[0])
		}
	}
	var names []string
	var values []*Expr
	for _, record := range s.starRecords(star) {
		for i, name := range record.Names {
			s.spend(1 + len(names)/8)
			if name == "" {
				names, values = append(names, name), append(values, record.Args[i].Args[0])
			} else if !containsName(names, name) {
				names, values = append(names, name), append(values, record.Args[i])
			}
		}
	}
	return whole(s.record(names, values))
}

// maxCount limits the counts of events that a function is told to keep.
const maxCount = 1_000_000

// bounded returns a literal argument that must lie in a range.
func (p *planner) bounded(x syntax.Expr, low, high float64, integer bool) value.Value {
	n, ok := number(x)
	if !ok || !(n >= low && n <= high) || integer && n != float64(int64(n)) {
		noun := "number"
		if integer {
			noun = "whole number"
		}
		p.errors.Addf(x.Span(), "expected a %s from %.0f to %.0f, written in the query", noun, low, high)
	}
	if integer {
		return value.Int(int64(n))
	}
	return value.Double(n)
}
