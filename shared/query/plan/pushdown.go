package plan

import (
	"math"
	"slices"

	"sluice/shared/query/syntax"
)

// A Pushdown is what a join can tell from each row alone about its pairs: which of them ON, or a
// filter above the join, is sure to drop without failing. The join need not make those.
// It changes no row and no state, and so is no part of a fingerprint.
type Pushdown struct {
	// Checks are in the order in which a pair meets them. They cover all of ON, and then the
	// steps above the join, up to the first expression that needs a whole pair and can fail.
	Checks []Check
	// Complete says that the checks cover all up to the end of the last filter that they come from.
	// A NULL does not end an AND as false does, so otherwise a pair that gives one may yet fail.
	Complete bool
}

// A Check is either a condition on one side of a join, or a comparison between its two sides.
type Check struct {
	// Sides has the expression that reads the left row, and that for the right. A condition has only one.
	Sides [2]*Expr
	InOn  bool
	// Required says that a pair is dropped unless the condition is true, or the two
	// sides are equal. Of any other check it matters only whether it can fail.
	Required bool
}

// IsComparison reports whether the check reads both sides.
func (c Check) IsComparison() bool { return c.Sides[0] != nil && c.Sides[1] != nil }

// RightKeys returns the right sides of the equalities that a filter requires. p can be nil.
func (p *Pushdown) RightKeys() (keys []*Expr) {
	if p == nil {
		return nil
	}
	for _, c := range p.Checks {
		if c.Required && c.IsComparison() {
			keys = append(keys, c.Sides[1])
		}
	}
	return keys
}

// pushDown gives a Pushdown to each join at or below n that can use one. above holds the
// operators over n, from the top down.
func pushDown(n *Node, above []Operator) {
	if join, isJoin := n.Op.(*Join); isJoin {
		join.Pushdown = pushdownOf(n, join, above)
	}
	above = append(above, n.Op)
	for _, input := range n.Inputs {
		pushDown(input, above)
	}
}

// A checkList gathers the checks of one join. Its methods report false for an expression that checks cannot cover.
type checkList struct {
	sideOf map[*Column]int
	checks []Check
	inOn   bool
}

func pushdownOf(n *Node, join *Join, above []Operator) *Pushdown {
	l := &checkList{sideOf: map[*Column]int{}, inOn: true}
	for side, input := range n.Inputs {
		for _, c := range input.Live {
			l.sideOf[c] = side
		}
	}
	if !l.addCondition(join.Condition, true) {
		return nil
	}
	l.inOn = false
	complete := l.addSteps(above)
	if !slices.ContainsFunc(l.checks, func(c Check) bool { return c.Required }) {
		return nil
	}
	return &Pushdown{Checks: l.checks, Complete: complete}
}

// addSteps adds the filters that a pair goes through next, and reports whether it covered the last in full.
func (l *checkList) addSteps(above []Operator) (complete bool) {
	// What follows the last filter is not met by a pair that is dropped.
	filtered := len(l.checks)
	defer func() { l.checks = l.checks[:filtered] }()
	for _, op := range slices.Backward(above) {
		switch op := op.(type) {
		case *Step:
		case *Compute:
			if !every(op.Exprs, l.addValue) {
				return true
			}
		case *Filter:
			covered := l.addCondition(op.Condition, true)
			filtered = len(l.checks)
			if !covered {
				return false
			}
		default:
			return true
		}
	}
	return true
}

func (l *checkList) addValue(e *Expr) bool {
	return isSafeValue(e) || l.addCondition(operation(e.Pos, syntax.IsNull, e), false)
}

func (l *checkList) addCondition(e *Expr, required bool) bool {
	if e.Op == syntax.And {
		return every(e.Args, func(arg *Expr) bool { return l.addCondition(arg, required) })
	}
	if side, isOneSided := l.side(e); isOneSided {
		check := Check{InOn: l.inOn, Required: required}
		check.Sides[side] = e
		l.checks = append(l.checks, check)
		return true
	}
	switch e.Op {
	case syntax.Or, syntax.Not:
		return every(e.Args, func(arg *Expr) bool { return l.addCondition(arg, false) })
	case syntax.IsNull:
		return isSafeValue(e.Args[0])
	case syntax.Between:
		return l.addComparison(e.Args[0], e.Args[1], false) && l.addComparison(e.Args[0], e.Args[2], false)
	case syntax.Equal:
		isNewKey := required && !l.inOn // the equalities of ON are the join's own keys
		return l.addComparison(e.Args[0], e.Args[1], isNewKey)
	case syntax.NotEqual, syntax.Less, syntax.LessEqual, syntax.Greater, syntax.GreaterEqual:
		return l.addComparison(e.Args[0], e.Args[1], false)
	}
	return false
}

func (l *checkList) addComparison(a, b *Expr, required bool) bool {
	if isSafeNumber(a) && isSafeNumber(b) {
		return true
	}
	sideA, aIsOneSided := l.side(a)
	sideB, bIsOneSided := l.side(b)
	if !aIsOneSided || !bIsOneSided || sideA == sideB {
		return false
	}
	check := Check{InOn: l.inOn, Required: required}
	check.Sides[sideA] = a
	check.Sides[sideB] = b
	l.checks = append(l.checks, check)
	return true
}

// side returns the input whose row alone gives e its value, if there is one. A constant counts as the left's.
func (l *checkList) side(e *Expr) (side int, isOneSided bool) {
	var reads [2]bool
	needsMore := false
	e.Walk(func(e *Expr) {
		switch e.Op {
		case Read:
			side, isOfInput := l.sideOf[e.Column]
			reads[side] = true
			needsMore = needsMore || !isOfInput
		case Timestamp, Script:
			needsMore = true
		case Function:
			needsMore = needsMore || e.Function.Slow // it can run out of time
		}
	})
	if reads[1] {
		return 1, !reads[0] && !needsMore
	}
	return 0, !needsMore
}

// isSafeValue reports whether e can fail on no row.
func isSafeValue(e *Expr) bool {
	switch e.Op {
	case Read, Constant, Timestamp:
		return true
	case Field, Coalesce, Elapsed:
		return every(e.Args, isSafeValue)
	}
	return false
}

// isSafeNumber reports whether e is a number or NULL, and can fail on no row. A join's bounds compare such numbers.
func isSafeNumber(e *Expr) bool {
	switch e.Op {
	case Constant:
		return e.Value.IsNumber()
	case syntax.Multiply:
		product, isConstant := constantNumber(e)
		return isConstant && math.Abs(product) <= math.MaxInt64/2 && every(e.Args, isSafeNumber)
	case Function:
		return e.Name == "ABS" && e.Args[0].Op == Elapsed && isSafeValue(e.Args[0])
	}
	return e.Op == Elapsed && isSafeValue(e)
}

// every stops at the first expression for which test is false.
func every(list []*Expr, test func(*Expr) bool) bool {
	return !slices.ContainsFunc(list, func(e *Expr) bool { return !test(e) })
}
