package engine

import (
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// A profile is what the checks of a [plan.Pushdown] say of one row.
type profile struct {
	classes  []class // one for each check, up to a required one that is false, where any pair stops
	key      []byte  // of the equalities in the filters
	mayMatch bool    // its own conditions in ON are true
	mayPass  bool    // so are those in the filters, and its key has no NULL
}

// A class says what a row's value can be compared with, without failing and by its key alone.
type class uint8

const (
	harmless  class = iota // a NULL, or a condition that does not fail
	unsettled              // an expression that fails, a record or an array: each pair must be tried
	bitClass
	numberClass
	dateClass
	textClass
	numberText // text that is a number too
	dateText
)

// mayFail reports whether a pair of rows with these classes can be set aside, or be equal with two keys.
func mayFail(a, b []class) bool {
	for i := range min(len(a), len(b)) {
		if !areComparable(min(a[i], b[i]), max(a[i], b[i])) {
			return true
		}
	}
	return false
}

func areComparable(lower, higher class) bool {
	switch lower {
	case harmless:
		return higher != unsettled
	case unsettled:
		return false
	case bitClass:
		return higher == bitClass || higher == numberClass
	case numberClass:
		return higher == numberClass || higher == numberText
	case dateClass:
		return higher == dateClass || higher == dateText
	}
	return true // both are text
}

// classify returns the class of a value, and the value that stands for it in a key.
func classify(v value.Value) (class, value.Value) {
	key := keyValue(v)
	switch v.Kind() {
	case value.Null:
		return harmless, key
	case value.Bit:
		return bitClass, key
	case value.Bigint, value.Float:
		return numberClass, key
	case value.Datetime:
		return dateClass, key
	case value.String:
		return classOfText(v, key), key
	}
	return unsettled, key
}

func classOfText(text, key value.Value) class {
	if key.Kind() == value.String {
		return textClass
	}
	// A comparison reads text in its input's notation, and a key does not, so the two can disagree.
	agrees, _ := value.Equal(text, key)
	switch {
	case !agrees:
		return textClass
	case key.IsNumber():
		return numberText
	}
	return dateText
}

// A profiler makes the profiles of the rows of one side of a join.
type profiler struct {
	profile
	checks   []sideCheck
	complete bool
}

// A sideCheck is one side's part of a check. It has neither field if the check is a condition on the other.
type sideCheck struct {
	plan.Check
	test    condition
	operand *expr
}

// profiler returns nil if the join has no pushdown. The left side is 0, and the right 1.
func (ev *evaluator) profiler(pushdown *plan.Pushdown, side int) *profiler {
	if pushdown == nil {
		return nil
	}
	p := &profiler{complete: pushdown.Complete}
	for _, check := range pushdown.Checks {
		compiled := sideCheck{Check: check}
		if check.IsComparison() {
			compiled.operand = new(ev.expr(check.Sides[side]))
		} else if check.Sides[side] != nil {
			compiled.test = ev.condition(check.Sides[side])
		}
		p.checks = append(p.checks, compiled)
	}
	return p
}

// get returns the profile of the row in the registers, which is valid until its next call.
func (p *profiler) get() *profile {
	p.classes = p.classes[:0]
	p.key = p.key[:0]
	p.mayMatch = true
	p.mayPass = true
	for i := range p.checks {
		check := &p.checks[i]
		c, outcome := p.run(check)
		if check.Required && outcome != yes {
			p.mayPass = false
			p.mayMatch = p.mayMatch && !check.InOn
			if outcome == unknown && !check.InOn && !p.complete {
				c = unsettled
			}
		}
		p.classes = append(p.classes, c)
		if check.Required && outcome == no {
			break
		}
	}
	return &p.profile
}

// run returns the row's class for a check, and yes unless the row alone keeps the check from being true.
func (p *profiler) run(check *sideCheck) (class, truth) {
	switch {
	case check.test != nil:
		outcome, err := check.test()
		if err != nil {
			return unsettled, unknown
		}
		return harmless, outcome
	case check.operand != nil:
		v, err := check.operand.get()
		if err != nil {
			return unsettled, unknown
		}
		if v.IsNull() {
			return harmless, unknown
		}
		c, key := classify(v)
		if check.Required {
			p.key = key.AppendKey(p.key)
		}
		return c, yes
	}
	return harmless, yes
}
