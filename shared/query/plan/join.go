package plan

import (
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// conjuncts returns the conditions that AND joins in x, which can be nil.
func conjuncts(x syntax.Expr) (all []syntax.Expr) {
	if x == nil {
		return nil
	}
	and, isOperation := x.(*syntax.Operation)
	if !isOperation || and.Op != syntax.And {
		return []syntax.Expr{x}
	}
	for _, arg := range and.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

var onContext = context{clause: "ON", allowsAnalytics: true, boundsJoin: true}

func (s *scope) join(x *syntax.Join) {
	wasJoining := s.joining
	s.joining = true
	right := s.source(x.Source, !mentionsTime(x.On))
	s.joining = wasJoining

	join := &Join{Outer: x.Outer, Reference: referenceScan(right.node), Low: value.MinTime, High: value.MaxTime}
	if x.Outer {
		right.present = s.computeAt(right.node, right.alias+" found", constant(x.Pos, value.Bool(true)))
	}
	conditions := s.joinConditions(join, x.On)
	switch len(conditions) {
	case 0:
		join.Condition = constant(x.Pos, value.Bool(true))
	case 1:
		join.Condition = conditions[0]
	default:
		join.Condition = operation(x.On.Span(), syntax.And, conditions...)
	}

	bounded := false
	if join.Reference != nil {
		s.checkReference(right.node, x.Source.Pos)
	} else {
		bounded = s.checkBounds(join, x, conditions)
	}
	if bounded {
		s.addLag(join, right)
	} else {
		join.Low, join.High = 0, 0
	}
	s.top = s.node(join, s.top, right.node)
	right.joined = s.top
}

// joinConditions binds ON, and finds the join's keys and bounds in it. It returns
// the conditions that each pair must pass.
func (s *scope) joinConditions(join *Join, on syntax.Expr) (conditions []*Expr) {
	right := len(s.sources) - 1
	for _, conjunct := range conjuncts(on) {
		var e *Expr
		touched := s.within(onContext, func() { e = s.bind(conjunct) })
		readsOnlyRight := touched.first == right
		if join.Reference != nil && readsOnlyRight {
			// Reference data is filtered once, when it is loaded.
			s.insertAbove(s.sources[right].node, &Filter{e})
			continue
		}
		conditions = append(conditions, e)
		s.joinBound(join, e)
		if written, ok := conjunct.(*syntax.Operation); ok && written.Op == syntax.Equal && e.Op == syntax.Equal {
			s.joinKey(join, written, e)
		}
	}
	return conditions
}

// joinKey makes a key of an equality, if one side reads only the right source and the other only earlier ones.
func (s *scope) joinKey(join *Join, written *syntax.Operation, equal *Expr) {
	if equal.Args[1].Op == quoted || equal.Args[1].Op == Constant {
		return
	}
	// Each side is bound again, only to learn which sources it reads.
	a := s.within(onContext, func() { s.bind(written.Args[0]) })
	b := s.within(onContext, func() { s.bind(written.Args[1]) })
	right := len(s.sources) - 1
	switch {
	case a.last < right && b.first == right:
		join.LeftKeys = append(join.LeftKeys, equal.Args[0])
		join.RightKeys = append(join.RightKeys, equal.Args[1])
	case b.last < right && a.first == right:
		join.LeftKeys = append(join.LeftKeys, equal.Args[1])
		join.RightKeys = append(join.RightKeys, equal.Args[0])
	}
}

// checkReference refuses what cannot be done to reference data as it is loaded.
func (s *scope) checkReference(right *Node, pos diag.Pos) {
	right.Walk(func(n *Node) {
		s.spend(1)
		if n.Stateful() || len(n.Inputs) > 1 {
			s.errors.Addf(pos, "a step that reads reference data can only select, filter and APPLY")
		}
	})
}
