package sink

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"sluice/shared/query/value"
)

// MaxExactInteger is where a 64-bit float stops holding every integer.
const MaxExactInteger = 1 << 53

// maxNumberLength and the three digits of numberSyntax's exponent keep a value from asking for a huge power of ten.
const maxNumberLength = 1000

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Exact returns the exact value of a number, a bit, or text that spells a number.
func Exact(v value.Value) (*big.Rat, error) {
	if v.Kind() == value.Bit || v.Kind() == value.Bigint {
		return big.NewRat(v.Int(), 1), nil
	}
	text := strings.TrimSpace(AsText(v).Text())
	if len(text) <= maxNumberLength && numberSyntax.MatchString(text) {
		if exact, ok := new(big.Rat).SetString(text); ok {
			return exact, nil
		}
	}
	return nil, errors.New("it is not a number")
}

// ExactValue returns a number that came from decimal text, with all its digits.
func ExactValue(exact *big.Rat) value.Value {
	digits, _ := exact.FloatPrec()
	return value.RawNumber([]byte(exact.FloatString(digits)), digits == 0)
}

// IsInexactInteger reports whether v is an integer that a reader of 64-bit
// floats could round.
func IsInexactInteger(v value.Value) bool {
	if v.Kind() == value.Bigint {
		return v.Int() > MaxExactInteger || v.Int() < -MaxExactInteger
	}
	return IsPastBigint(v)
}

// IsPastBigint reports whether v is an integer of more than 64 bits, which is a Float that keeps its digits.
func IsPastBigint(v value.Value) bool {
	isLargeFloat := v.Kind() == value.Float && math.Abs(v.Float()) > MaxExactInteger
	return isLargeFloat && !strings.ContainsAny(v.String(), ".eE")
}

func (t *Type) toInteger(v value.Value) (value.Value, error) {
	if v.Kind() != value.Bigint {
		exact, err := Exact(v)
		if err != nil {
			return v, err
		}
		if !exact.IsInt() {
			return v, errRounded
		}
		v = ExactValue(exact)
	}
	inRange := v.Kind() == value.Bigint && t.Min <= v.Int() && v.Int() <= t.Max
	if !inRange {
		return v, fmt.Errorf("the range is %d to %d", t.Min, t.Max)
	}
	return v, nil
}

func (t *Type) toFloat(v value.Value) (value.Value, error) {
	if !v.IsNumber() {
		exact, err := Exact(v)
		if err != nil {
			return v, err
		}
		v = ExactValue(exact)
	}
	f := v.Float()
	if math.IsInf(f, 0) {
		return v, errors.New("it is out of range")
	}
	if t.Precision == 64 && !IsInexactInteger(v) {
		return v, nil
	}
	// The column holds a value if it gives the same digits back.
	sent, err := Exact(v)
	if err != nil {
		return v, errRounded
	}
	kept, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, t.Precision))
	if !ok || sent.Cmp(kept) != 0 {
		return v, errRounded
	}
	return v, nil
}

func (t *Type) toDecimal(v value.Value) (value.Value, error) {
	exact, err := Exact(v)
	if err != nil {
		return v, err
	}
	v = ExactValue(exact)
	if t.Precision == 0 {
		return v, nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(v.String(), "-0"), ".")
	if len(fraction) > t.Scale {
		return v, fmt.Errorf("%w to %d places; use ROUND in the query", errRounded, t.Scale)
	}
	if limit := t.Precision - t.Scale; len(whole) > limit {
		return v, fmt.Errorf("the limit is %d digits before the point", limit)
	}
	return v, nil
}
