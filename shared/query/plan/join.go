package plan

import (
	"math"
	"slices"
	"strings"

	"sluice/shared/query/builtin"
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// referenceScan returns the scan of reference data whose rows n has, or nil for a stream.
func referenceScan(n *Node) *Scan {
	for len(n.Inputs) > 0 {
		n = n.Inputs[0]
	}
	if scan, ok := n.Op.(*Scan); ok && scan.Reference {
		return scan
	}
	return nil
}

func conjuncts(x syntax.Expr) (all []syntax.Expr) {
	and, ok := x.(*syntax.Operation)
	switch {
	case x == nil:
		return nil
	case !ok || and.Op != syntax.And:
		return []syntax.Expr{x}
	}
	for _, arg := range and.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

// mentionsTime reports whether x has a DATEDIFF of two bare names.
func mentionsTime(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.Operation:
		return slices.ContainsFunc(x.Args, mentionsTime)
	case *syntax.Call:
		isName := func(i int) bool { _, ok := x.Args[i].(*syntax.Name); return ok }
		return x.Name.Is("DATEDIFF") && len(x.Args) == 3 && isName(1) && isName(2) || slices.ContainsFunc(x.Args, mentionsTime)
	}
	return false
}

func (s *scope) join(x *syntax.Join) {
	wasJoining := s.joining
	s.joining = true
	right := s.source(x.Source, !mentionsTime(x.On))
	s.joining = wasJoining
	index := len(s.sources) - 1
	join := &Join{Outer: x.Outer, Reference: referenceScan(right.node), Low: value.MinTime, High: value.MaxTime}
	if x.Outer {
		right.present = s.computeAt(right.node, right.alias+" found", constant(x.Pos, value.Bool(true)))
	}

	on := context{clause: "ON", analytic: true, elapsed: true}
	conditions := one(constant(x.Pos, value.Bool(true)))
	for _, conjunct := range conjuncts(x.On) {
		var e *Expr
		touched := s.within(on, func() { e = s.bind(conjunct) })
		if join.Reference != nil && touched.first == index {
			// Reference data is filtered once, when it is loaded.
			s.insertAbove(right.node, &Filter{e})
			continue
		}
		conditions = append(conditions, e)
		s.joinBound(join, e)
		if equal, ok := conjunct.(*syntax.Operation); ok && equal.Op == syntax.Equal && e.Op == syntax.Equal {
			s.joinKey(join, on, equal, e)
		}
	}
	join.Condition = conditions[len(conditions)-1]
	if len(conditions) > 2 {
		join.Condition = operation(x.On.Span(), syntax.And, conditions[1:]...)
	}

	if join.Reference != nil {
		join.Low, join.High = 0, 0
		s.checkReference(right.node, x.Source.Pos)
	} else {
		s.checkBounds(join, x, conditions)
	}
	s.top = s.node(join, s.top, right.node)
	right.stage = s.top
}

// joinKey notes an equality between the right source and those before it.
func (s *scope) joinKey(join *Join, on context, x *syntax.Operation, e *Expr) {
	if e.Args[1].Op == quoted || e.Args[1].Op == Constant {
		return
	}
	index := len(s.sources) - 1
	sides := [2]span{}
	for i := range sides {
		sides[i] = s.within(on, func() { s.bind(x.Args[i]) })
	}
	for left, right := range [2]int{1, 0} {
		if sides[left].last < index && sides[right].first == index {
			join.LeftKeys, join.RightKeys = append(join.LeftKeys, e.Args[left]), append(join.RightKeys, e.Args[right])
		}
	}
}

var mirrored = map[syntax.Op]syntax.Op{
	syntax.Equal: syntax.Equal, syntax.Less: syntax.Greater, syntax.LessEqual: syntax.GreaterEqual,
	syntax.Greater: syntax.Less, syntax.GreaterEqual: syntax.LessEqual,
}

// joinBound narrows the join by a comparison of DATEDIFF(unit, a, b) with a number.
func (s *scope) joinBound(join *Join, e *Expr) {
	switch {
	case e.Op == syntax.Between:
		s.narrow(join, e.Args[0], syntax.GreaterEqual, e.Args[1])
		s.narrow(join, e.Args[0], syntax.LessEqual, e.Args[2])
	case mirrored[e.Op] != "":
		s.narrow(join, e.Args[0], e.Op, e.Args[1])
		s.narrow(join, e.Args[1], mirrored[e.Op], e.Args[0])
	}
}

// constantNumber is number for an expression that is bound.
func constantNumber(e *Expr) (float64, bool) {
	if e.Op == Constant {
		return e.Value.Float(), e.Value.IsNumber()
	}
	if e.Op == syntax.Multiply {
		a, ok := constantNumber(e.Args[0])
		b, alsoOK := constantNumber(e.Args[1])
		return a * b, ok && alsoOK && !math.IsNaN(a*b)
	}
	return 0, false
}

func (s *scope) narrow(join *Join, elapsed *Expr, op syntax.Op, limit *Expr) {
	absolute := elapsed.Op == Function && elapsed.Name == "ABS"
	if absolute {
		elapsed = elapsed.Args[0]
	}
	if elapsed.Op != Elapsed {
		return
	}
	count, ok := constantNumber(limit)
	if !ok {
		return
	}
	const farthest = float64(2 * MaxDuration)
	ticks := value.Time(math.Round(max(min(count*elapsed.Value.Float(), farthest), -farthest)))
	low, high := value.MinTime, value.MaxTime
	switch op {
	case syntax.Equal:
		low, high = ticks, ticks
	case syntax.Less:
		high = ticks - 1
	case syntax.LessEqual:
		high = ticks
	case syntax.Greater:
		low = ticks + 1
	default:
		low = ticks
	}
	if absolute {
		low = -high
	}
	right := s.sources[len(s.sources)-1]
	from, to := elapsed.Args[0], elapsed.Args[1]
	if from == right.time {
		from, to, low, high = to, from, -high, -low
	}
	for _, left := range s.sources[:len(s.sources)-1] {
		if left.time == from && right.time == to {
			// The left row is a join itself, and up to lag later than this part of it.
			join.Low, join.High = max(join.Low, low-left.lag), min(join.High, high)
		}
	}
}

func (s *scope) checkBounds(join *Join, x *syntax.Join, conditions []*Expr) {
	left, right := s.sources[0], s.sources[len(s.sources)-1]
	const unbounded = value.MaxTime / 2
	var lag value.Time
	for _, src := range s.sources {
		lag = max(lag, src.lag)
	}
	switch {
	case slices.ContainsFunc(conditions, func(e *Expr) bool { return e.Op == invalid }):
	case join.Low < -unbounded || join.High > unbounded:
		err := diag.Errorf(x.To(x.Source.Pos), "a JOIN of two streams needs a lower and an upper bound on the time between them").
			Hint("add AND DATEDIFF(second, %s, %s) BETWEEN 0 AND 60 to ON", left.alias, right.alias)
		if right.scan != nil && strings.EqualFold(right.scan.Source.Name, right.name) && !mentionsTime(x.On) {
			err.Advice += "; or, if " + right.name + " is reference data, declare it so (--reference, or references in job.yaml)"
		}
		s.errors.Add(err)
	case join.Low < -MaxDuration-lag || join.High > MaxDuration:
		s.errors.Addf(x.On.Span(), "a JOIN can span at most 7 days")
	default:
		for _, src := range s.sources {
			src.lag += max(join.High, 0)
		}
		right.lag = max(-join.Low, 0)
		return
	}
	join.Low, join.High = 0, 0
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

// The metadata that an Apply's column can hold.
const Position = "position"

func (s *scope) apply(x *syntax.Join) {
	name := x.Call.Name.Name
	if strings.EqualFold(name, "GetElements") { // an older name
		name = "GetArrayElements"
	}
	src := &source{alias: x.Alias.Name}
	f := builtin.Lookup(name)
	if f == nil || f.Name != "GetArrayElements" && f.Name != "GetRecordProperties" || len(x.Call.Args) != 1 ||
		x.Call.Prefix.Name != "" || x.Call.Over != nil || x.Call.Distinct {
		s.errors.Addf(x.Call.Pos, "APPLY needs GetArrayElements(array) or GetRecordProperties(record)")
		src.relation, src.stage = s.unknownRelation(), s.top
		s.add(src, x.Pos)
		return
	}
	apply := &Apply{Pos: x.Call.Pos, Properties: f.Name == "GetRecordProperties", Outer: x.Outer}
	apply.Arg = s.bindIn(context{clause: "APPLY", analytic: true}, x.Call.Args[0])
	names := []string{"ArrayIndex", "ArrayValue"}
	if apply.Properties {
		names = []string{"PropertyName", "PropertyValue"}
	}
	position := &Column{Name: names[0], Metadata: Position}
	apply.Columns = []*Column{position}
	src.row = s.record(names, []*Expr{read(position), read(s.elementColumn(apply, names[1], nil))})
	s.top = s.node(apply, s.top)
	src.node, src.stage = s.top, s.top
	s.add(src, x.Alias.Pos)
}

func (p *planner) elementColumn(apply *Apply, name string, path []string) *Column {
	p.spend(len(path))
	c := &Column{Name: name, Path: path}
	apply.Columns = append(apply.Columns, c)
	return withFields(c, func(field string) *Column {
		return p.elementColumn(apply, name+"."+field, append(slices.Clip(path), field))
	})
}
