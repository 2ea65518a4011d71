package engine

import (
	"errors"
	"fmt"
	"math"

	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

var errDivision = errors.New("division by zero")

// binaryOperators holds the operators that give a value. Neither operand is NULL.
var binaryOperators = map[syntax.Op]binaryFunc{
	syntax.Add:      add,
	syntax.Subtract: subtract,
	syntax.Multiply: arithmetic(syntax.Multiply, func(a, b float64) float64 { return a * b }, multiplyInts),
	syntax.Divide:   arithmetic(syntax.Divide, func(a, b float64) float64 { return a / b }, divideInts),
	syntax.Modulo:   arithmetic(syntax.Modulo, math.Mod, moduloInts),
	syntax.BitAnd:   bitwise(func(a, b int64) int64 { return a & b }),
	syntax.BitOr:    bitwise(func(a, b int64) int64 { return a | b }),
	syntax.BitXor:   bitwise(func(a, b int64) int64 { return a ^ b }),
}

var (
	addNumbers = arithmetic(syntax.Add, func(a, b float64) float64 { return a + b }, addInts)
	subtract   = arithmetic(syntax.Subtract, func(a, b float64) float64 { return a - b }, subtractInts)
)

// An intOperator reports whether its result fits a bigint. One that overflows wraps around.
type intOperator func(a, b int64) (result int64, fits bool)

func addInts(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

func subtractInts(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (difference < a) == (b > 0)
}

func multiplyInts(a, b int64) (int64, bool) {
	if a == 0 {
		return 0, true
	}
	product := a * b
	negatesLeast := a == -1 && b == math.MinInt64 // the division below would wrap back
	return product, product/a == b && !negatesLeast
}

func divideInts(a, b int64) (int64, bool) {
	negatesLeast := a == math.MinInt64 && b == -1
	return a / b, !negatesLeast
}

func moduloInts(a, b int64) (int64, bool) { return a % b, true }

func add(a, b value.Value) (value.Value, error) {
	if a.Kind() == value.String && b.Kind() == value.String {
		x, y := a.Text(), b.Text()
		if len(x)+len(y) > value.MaxBytes {
			return value.Value{}, fmt.Errorf("the text would be longer than %d MB", value.MaxBytes>>20)
		}
		return inheritNotation(value.Text(x+y), a), nil
	}
	return addNumbers(a, b)
}

func negate(v value.Value) (value.Value, error) { return subtract(value.Int(0), v) }

// arithmetic makes an operator that gives a float if either side is one, and else a bigint.
//
//go:noinline
func arithmetic(op syntax.Op, float func(a, b float64) float64, whole intOperator) binaryFunc {
	divides := op == syntax.Divide || op == syntax.Modulo
	return func(a, b value.Value) (_ value.Value, err error) {
		if !a.IsNumber() || !b.IsNumber() {
			a, err = a.ToNumber()
			if err != nil {
				return a, err
			}
			b, err = b.ToNumber()
			if err != nil {
				return b, err
			}
		}
		if divides && b.Float() == 0 {
			return value.Value{}, fmt.Errorf("%w, in %s %s %s", errDivision, a, op, b)
		}
		if a.Kind() == value.Float || b.Kind() == value.Float {
			return finite(float(a.Float(), b.Float()))
		}
		n, fits := whole(a.Int(), b.Int())
		if !fits {
			return value.Value{}, fmt.Errorf("%s %s %s is too large for a bigint", a, op, b)
		}
		return value.Int(n), nil
	}
}

func finite(f float64) (value.Value, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return value.Value{}, errors.New("the number is too large for a float")
	}
	return value.Double(f), nil
}

// bitsOf takes a whole float too, which is what MAX gives for untyped flags.
func bitsOf(v value.Value) (int64, error) {
	n, err := v.ToNumber()
	if f := n.Float(); n.Kind() == value.Float && f == math.Trunc(f) && math.Abs(f) <= value.MaxExactInteger {
		return int64(f), nil
	}
	if err != nil || n.Kind() != value.Bigint {
		return 0, fmt.Errorf("a bitwise operator needs a bit or a bigint, and not the %s %s", v.Kind(), v.Brief())
	}
	return n.Int(), nil
}

//go:noinline
func bitwise(f func(a, b int64) int64) binaryFunc {
	return func(a, b value.Value) (value.Value, error) {
		x, err := bitsOf(a)
		if err != nil {
			return a, err
		}
		y, err := bitsOf(b)
		if a.Kind() == value.Bit && b.Kind() == value.Bit {
			return value.Bool(f(x, y) != 0), err
		}
		return value.Int(f(x, y)), err
	}
}

func bitNot(v value.Value) (value.Value, error) {
	if v.Kind() == value.Bit {
		return value.Bool(!v.Bool()), nil
	}
	n, err := bitsOf(v)
	return value.Int(^n), err
}
