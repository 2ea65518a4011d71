package builtin

import (
	"cmp"
	"errors"
	"math"
	"math/big"

	"sluice/shared/query/value"
)

var mathFunctions = []*Function{
	keepsKind("ABS", "Gives the absolute value.", math.Abs, func(n int64) (value.Value, error) {
		if n == math.MinInt64 {
			return value.Value{}, errOverflow
		}
		return value.Int(max(n, -n)), nil
	}),
	keepsKind("CEILING", "Rounds up to a whole number.", math.Ceil, sameInt),
	floatFunction("EXP", "Gives e to the power of the number.", math.Exp),
	keepsKind("FLOOR", "Rounds down to a whole number.", math.Floor, sameInt),
	{
		Name: "POWER", Group: Mathematical, Params: "base, exponent",
		Args: kinds{Number, Number}, Result: Number,
		Doc:  "Raises base to a power. The result has the type of base.",
		call: power,
	},
	{
		Name: "ROUND", Group: Mathematical, Params: "number, digits",
		Args: kinds{Number, value.Bigint}, Optional: 1, Result: Number,
		Doc:  "Rounds halves away from zero. Negative digits round left of the point.",
		call: round,
	},
	keepsKind("SIGN", "Gives -1, 0 or 1.",
		func(f float64) float64 { return float64(cmp.Compare(f, 0)) },
		func(n int64) (value.Value, error) { return value.Int(int64(cmp.Compare(n, 0))), nil }),
	floatFunction("SQRT", "Gives the square root. A negative number is an error.", math.Sqrt),
	floatFunction("SQUARE", "Gives the square.", func(f float64) float64 { return f * f }),
}

var errOverflow = errors.New("the result is too large for a bigint")

// keepsKind makes a function whose result is a bigint or a float, as its argument is.
//
//go:noinline
func keepsKind(name, doc string, ofFloat func(float64) float64, ofInt func(int64) (value.Value, error)) *Function {
	return &Function{
		Name: name, Group: Mathematical, Params: "number",
		Args: kinds{Number}, Result: Number,
		Doc: doc,
		call: func(a args) (value.Value, error) {
			if a[0].Kind() == value.Bigint {
				return ofInt(a[0].Int())
			}
			return finite(ofFloat(a[0].Float()))
		},
	}
}

//go:noinline
func floatFunction(name, doc string, f func(float64) float64) *Function {
	return &Function{
		Name: name, Group: Mathematical, Params: "number",
		Args: kinds{value.Float}, Result: value.Float,
		Doc:  doc,
		call: func(a args) (value.Value, error) { return finite(f(a[0].Float())) },
	}
}

func sameInt(n int64) (value.Value, error) { return value.Int(n), nil }

func finite(f float64) (value.Value, error) {
	switch {
	case math.IsNaN(f):
		return value.Value{}, errors.New("the result is not a real number")
	case math.IsInf(f, 0):
		return value.Value{}, errors.New("the result is too large for a float")
	case f == 0:
		return value.Double(0), nil // never -0
	}
	return value.Double(f), nil
}

func fitInt(n *big.Int) (value.Value, error) {
	if !n.IsInt64() {
		return value.Value{}, errOverflow
	}
	return value.Int(n.Int64()), nil
}

func power(a args) (value.Value, error) {
	base, exponent := a[0], a[1].Float()
	result, err := finite(math.Pow(base.Float(), exponent))
	if err != nil || base.Kind() == value.Float {
		return result, err
	}
	wholeExponent := exponent >= 1 && exponent == math.Trunc(exponent)
	mayBeRounded := math.Abs(result.Float()) >= value.MaxExactInteger
	if wholeExponent && mayBeRounded {
		exact := new(big.Int).Exp(big.NewInt(base.Int()), big.NewInt(int64(exponent)), nil)
		return fitInt(exact)
	}
	return result.To(value.Bigint)
}

func round(a args) (value.Value, error) {
	const mostDigits = 400 // past any float's range
	var digits int64
	if len(a) > 1 {
		digits = max(-mostDigits, min(a[1].Int(), mostDigits))
	}
	if a[0].Kind() == value.Bigint {
		return roundInt(a[0].Int(), digits)
	}
	return finite(roundFloat(a[0].Float(), int(digits)))
}

// roundFloat scales, rounds and scales back, as ASA does: 123.9995 to three
// digits is 124, though its binary value is a little below the half.
func roundFloat(f float64, digits int) float64 {
	if digits < 0 {
		unit := math.Pow10(-digits)
		if math.IsInf(unit, 0) {
			return 0
		}
		return math.Round(f/unit) * unit
	}
	scale := math.Pow10(digits)
	if math.Abs(f*scale) < value.MaxExactInteger {
		return math.Round(f*scale) / scale
	}
	return f // it has no digits that fine
}

func roundInt(n, digits int64) (value.Value, error) {
	if digits >= 0 {
		return value.Int(n), nil
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(-digits), nil)
	half := new(big.Int).Rsh(unit, 1)
	if n < 0 {
		half.Neg(half)
	}
	// Move half a unit away from zero, and then drop what is less than a unit.
	rounded := new(big.Int).Add(big.NewInt(n), half)
	rounded.Quo(rounded, unit)
	rounded.Mul(rounded, unit)
	return fitInt(rounded)
}
