package plan

import (
	"sluice/shared/query/builtin"
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
)

// analyticCall plans a function with a history. It sees rows before WHERE, and
// before any JOIN whose columns it does not read.
func (s *scope) analyticCall(x *syntax.Call, f *builtin.Function) *Expr {
	if !s.allowsAnalytics {
		err := diag.Errorf(x.Pos, "%s with OVER cannot stand in %s", f.Name, s.clause)
		return s.fail(err.Hint("compute it in an earlier step of a WITH"))
	}
	over := x.Over
	if over == nil {
		over = &syntax.Over{Pos: x.Pos}
	}
	var a *Analytic
	touched := s.within(context{clause: analyticClause}, func() { a = s.analytic(x, f, over) })
	s.limitHistory(a, over)

	// A call that reads one stream runs on that stream, and any other after the last join that it needs.
	last := s.sources[max(touched.last, 0)]
	place := last.joined
	readsOneStream := touched.first >= touched.last && last.time != nil
	if readsOneStream {
		place = last.node
	}
	if place == nil {
		return s.fail(diag.Errorf(x.Pos, "in ON, an analytic function can read only one stream"))
	}
	seesFirstSource := last == s.sources[0] || place == last.joined
	if seesFirstSource {
		a.Partition = append(a.Partition, s.partition...)
	}

	for _, other := range s.analytics {
		if s.sameAnalytic(a, other) {
			return read(other.Column)
		}
	}
	if referenceScan(place) != nil {
		return s.fail(diag.Errorf(x.Pos, "%s needs a stream, and not reference data", f.Name))
	}
	s.analytics = append(s.analytics, a)
	s.insertAbove(place, a)
	return read(a.Column)
}

// analytic binds the expressions of a call: its arguments, PARTITION BY and WHEN.
func (s *scope) analytic(x *syntax.Call, f *builtin.Function, over *syntax.Over) *Analytic {
	var a *Analytic
	if f.Group == builtin.Aggregate {
		a = &Analytic{Call: *s.aggregate(x, f)}
	} else {
		a = s.arguments(x, f)
	}
	s.within(context{clause: partitionClause, allowsAliases: true}, func() {
		a.Partition = s.bindAll(over.PartitionBy)
	})
	if over.When != nil {
		a.When = s.bind(over.When)
	}
	return a
}

// limitHistory checks the rest of an OVER, and reads its LIMIT DURATION.
func (s *scope) limitHistory(a *Analytic, over *syntax.Over) {
	f := a.Function
	hasInterval := f.Stateful.HasInterval()
	switch {
	case f.Group == builtin.Analytic && over.OrderBy != nil:
		s.refuseOrderBy(over, f.Name)
	case hasInterval && over.Limit != nil:
		s.errors.Addf(over.Limit.Pos, "%s takes its interval as arguments, and no LIMIT DURATION", f.Name)
	case !hasInterval && over.Limit == nil:
		s.errors.Addf(over.Pos, "%s needs OVER (LIMIT DURATION(unit, length))", f.Name)
	case over.Limit != nil:
		a.Duration = s.limitDuration(over.Limit)
	}
}

func (p *planner) sameAnalytic(a, b *Analytic) bool {
	return p.sameCall(&a.Call, &b.Call) &&
		a.Duration == b.Duration &&
		p.allSame(a.Partition, b.Partition) &&
		p.same(a.When, b.When) &&
		p.same(a.Default, b.Default)
}
