package plan

import (
	"math"
	"slices"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// mentionsTime reports whether x has a DATEDIFF of two bare names, which may be streams.
func mentionsTime(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.Operation:
		return slices.ContainsFunc(x.Args, mentionsTime)
	case *syntax.Call:
		if isDateDiff(x) && isBareName(x.Args[1]) && isBareName(x.Args[2]) {
			return true
		}
		return slices.ContainsFunc(x.Args, mentionsTime)
	}
	return false
}

// mirrored gives the comparison that holds when the two sides change places.
var mirrored = map[syntax.Op]syntax.Op{
	syntax.Equal:        syntax.Equal,
	syntax.Less:         syntax.Greater,
	syntax.LessEqual:    syntax.GreaterEqual,
	syntax.Greater:      syntax.Less,
	syntax.GreaterEqual: syntax.LessEqual,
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

// constantNumber returns the value of a number, or of a product of numbers.
func constantNumber(e *Expr) (float64, bool) {
	switch e.Op {
	case Constant:
		return e.Value.Float(), e.Value.IsNumber()
	case syntax.Multiply:
		a, aIsNumber := constantNumber(e.Args[0])
		b, bIsNumber := constantNumber(e.Args[1])
		return a * b, aIsNumber && bIsNumber && !math.IsNaN(a*b)
	}
	return 0, false
}

// narrow applies "elapsed op limit" to a join's bounds, if that compares the time
// between the right source and an earlier one with a number.
func (s *scope) narrow(join *Join, elapsed *Expr, op syntax.Op, limit *Expr) {
	absolute := elapsed.Op == Function && elapsed.Name == "ABS"
	if absolute {
		elapsed = elapsed.Args[0]
	}
	count, isNumber := constantNumber(limit)
	if elapsed.Op != Elapsed || !isNumber {
		return
	}
	const farthest = float64(2 * MaxDuration) // too far for checkBounds, and safe from overflow
	ticks := max(min(count*elapsed.Value.Float(), farthest), -farthest)
	low, high := rangeOf(op, value.Time(math.Round(ticks)))
	if absolute {
		low = -high
	}
	lefts, right := s.sources[:len(s.sources)-1], s.sources[len(s.sources)-1]
	from, to := elapsed.Args[0], elapsed.Args[1]
	if from == right.time {
		from, to = to, from
		low, high = -high, -low
	}
	for _, left := range lefts {
		if left.time == from && right.time == to {
			// The left row can itself be a join, and stamped up to lag later than this part of it.
			join.Low = max(join.Low, low-left.lag)
			join.High = min(join.High, high)
		}
	}
}

// rangeOf returns the least and the greatest t for which "t op limit" holds.
func rangeOf(op syntax.Op, limit value.Time) (low, high value.Time) {
	switch op {
	case syntax.Less:
		return value.MinTime, limit - 1
	case syntax.LessEqual:
		return value.MinTime, limit
	case syntax.Greater:
		return limit + 1, value.MaxTime
	case syntax.GreaterEqual:
		return limit, value.MaxTime
	}
	return limit, limit
}

// checkBounds reports whether a join of two streams is bounded on both sides, and closely enough.
func (s *scope) checkBounds(join *Join, x *syntax.Join, conditions []*Expr) bool {
	if slices.ContainsFunc(conditions, func(e *Expr) bool { return e.Op == invalid }) {
		return false // the condition that has an error may have been the bound
	}
	const unbounded = value.MaxTime / 2
	if join.Low < -unbounded || join.High > unbounded {
		s.errors.Add(s.unboundedJoin(x))
		return false
	}
	var lag value.Time
	for _, src := range s.sources {
		lag = max(lag, src.lag)
	}
	if join.Low < -MaxDuration-lag || join.High > MaxDuration {
		s.errors.Addf(x.On.Span(), "a JOIN can span at most 7 days")
		return false
	}
	return true
}

func (s *scope) unboundedJoin(x *syntax.Join) *diag.Error {
	left, right := s.sources[0], s.sources[len(s.sources)-1]
	err := diag.Errorf(x.To(x.Source.Pos),
		"a JOIN of two streams needs a lower and an upper bound on the time between them")
	err.Hint("add AND DATEDIFF(second, %s, %s) BETWEEN 0 AND 60 to ON", left.alias, right.alias)
	isInput := right.scan != nil && strings.EqualFold(right.scan.Source.Name, right.name)
	if isInput && !mentionsTime(x.On) {
		err.Advice += "; or, if " + right.name +
			" is reference data, declare it so (--reference, or references in job.yaml)"
	}
	return err
}

// addLag notes that a pair is stamped with the later of its two times.
func (s *scope) addLag(join *Join, right *source) {
	for _, src := range s.sources {
		src.lag += max(join.High, 0)
	}
	right.lag = max(-join.Low, 0)
}
