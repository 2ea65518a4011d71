package plan

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

const (
	second value.Time = value.TicksPerSecond
	day               = 24 * 60 * 60 * second

	// MaxDuration is the longest window, join bound or LIMIT DURATION.
	MaxDuration = 7 * day
)

// Duration converts a length of time of up to 292 years.
func Duration(ticks value.Time) time.Duration {
	return time.Duration(ticks) * (time.Second / value.TicksPerSecond)
}

var units = map[string]value.Time{
	"day": day, "dd": day, "d": day,
	"hour": 3600 * second, "hh": 3600 * second,
	"minute": 60 * second, "mi": 60 * second, "n": 60 * second,
	"second": second, "ss": second, "s": second,
	"millisecond": second / 1e3, "ms": second / 1e3,
	"microsecond": second / 1e6, "mcs": second / 1e6,
}

// unit returns the ticks in a unit of time. After an error it returns a second, as
// the functions below do, so that planning can go on.
func (p *planner) unit(x syntax.Expr) value.Time {
	name, _ := word(x)
	if ticks, known := units[fold(name)]; known {
		return ticks
	}
	singular := strings.TrimSuffix(fold(name), "s")
	isAbbreviation := len(singular) <= 2
	if ticks, known := units[singular]; known && !isAbbreviation {
		return ticks
	}
	err := p.errors.Addf(x.Span(), "%s is not a unit of time here", x.Span().Excerpt()).
		Hint("use day, hour, minute, second, millisecond or microsecond")
	if len(name) > 3 {
		err.Suggest(name, slices.Sorted(maps.Keys(units)))
	}
	return second
}

// A sign says which lengths of time are allowed.
type sign bool

const (
	aboveZero sign = false
	anySign   sign = true
)

// length returns n units.
func (p *planner) length(unit, n syntax.Expr, allowed sign) value.Time {
	ticks := p.unit(unit)
	count, isNumber := literalNumber(n)
	signFits := count > 0 || allowed == anySign
	switch {
	case !isNumber || !isWhole(count) || !signFits:
		p.errors.Addf(n.Span(), "a length of time must be a whole number above 0, written in the query")
	case math.Abs(count) > float64(MaxDuration/ticks):
		p.errors.Addf(n.Span(), "a length of time can be at most 7 days")
	default:
		return value.Time(count) * ticks
	}
	return second
}

// namedLength reads a length that is written as a call, such as Hop(minute, 5).
func (p *planner) namedLength(x syntax.Expr, name string, allowed sign) value.Time {
	call, ok := x.(*syntax.Call)
	if !ok || !call.Name.Is(name) || len(call.Args) != 2 {
		p.errors.Addf(x.Span(), "expected %s(unit, length)", name)
		return second
	}
	return p.length(call.Args[0], call.Args[1], allowed)
}

func (p *planner) limitDuration(x *syntax.Call) value.Time {
	return p.namedLength(x, "DURATION", aboveZero)
}

// literalNumber returns the value of a number, or of sums, differences and products of numbers.
func literalNumber(x syntax.Expr) (float64, bool) {
	switch x := x.(type) {
	case *syntax.Literal:
		f, err := strconv.ParseFloat(x.Text, 64)
		return f, err == nil && x.Kind == syntax.Number
	case *syntax.Operation:
		a, aIsNumber := literalNumber(x.Args[0])
		if len(x.Args) != 2 {
			return -a, aIsNumber && x.Op == syntax.Subtract
		}
		b, bIsNumber := literalNumber(x.Args[1])
		both := aIsNumber && bIsNumber
		switch x.Op {
		case syntax.Add:
			return a + b, both
		case syntax.Subtract:
			return a - b, both
		case syntax.Multiply:
			return a * b, both
		}
	}
	return 0, false
}

func isWhole(n float64) bool { return n == float64(int64(n)) }
