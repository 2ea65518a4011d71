package value

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strings"
)

// Compare orders two values: -1, 0 or 1. NULL is lowest. Numbers and bits
// compare by exact value, and strings by code point. A string that meets
// another kind is converted to it. Records and arrays have no order.
func Compare(a, b Value) (int, error) {
	kindA, kindB := a.Kind(), b.Kind()
	switch {
	case kindA == Bigint && kindB == Bigint:
		return cmp.Compare(a.Int(), b.Int()), nil
	case kindA == String && kindB == String:
		return strings.Compare(a.Text(), b.Text()), nil
	case kindA == Null || kindB == Null:
		return cmp.Compare(kindA, kindB), nil
	case kindA <= Float && kindB <= Float: // bits and numbers
		return compareNumbers(a, b), nil
	case kindA == Datetime && kindB == Datetime:
		return cmp.Compare(a.Time(), b.Time()), nil
	case kindA == String && kindB < Record:
		order, err := compareWithString(b, a)
		return -order, err
	case kindB == String && kindA < Record:
		return compareWithString(a, b)
	}
	return 0, fmt.Errorf("cannot compare the %s %s with the %s %s", kindA, a.Brief(), kindB, b.Brief())
}

// compareWithString converts the string to the scalar's kind, or to any number if the scalar is one.
func compareWithString(scalar, text Value) (int, error) {
	var converted Value
	var err error
	if scalar.IsNumber() {
		converted, err = text.ToNumber()
	} else {
		converted, err = text.To(scalar.Kind())
	}
	if err != nil {
		return 0, err
	}
	return Compare(scalar, converted)
}

func compareNumbers(a, b Value) int {
	x, y := a.Float(), b.Float()
	if x != y || math.Abs(x) < MaxExactInteger {
		return cmp.Compare(x, y)
	}
	// The two round to one float, but may differ.
	if a.isLongInteger() && b.isLongInteger() {
		// They have one sign, so the one with more or higher digits is further from zero.
		magnitude := cmp.Or(cmp.Compare(a.n, b.n), strings.Compare(a.bytes(), b.bytes()))
		sign := cmp.Compare(x, 0)
		return sign * magnitude
	}
	return a.exact().Cmp(b.exact())
}

func (v Value) exact() *big.Float {
	const precision = 1100 // bits: more than the largest float has before its point
	exact := new(big.Float).SetPrec(precision)
	switch {
	case v.Kind() != Float:
		return exact.SetInt64(v.Int())
	case v.isLongInteger() && !math.IsInf(v.Float(), 0):
		exact.SetString(v.bytes())
		return exact
	}
	return exact.SetFloat64(v.Float())
}

// Equal is [Compare] for =. It also takes two records or two arrays, which
// are equal if their keys are.
func Equal(a, b Value) (bool, error) {
	if kind := a.Kind(); kind == b.Kind() {
		if kind == String {
			return a.Text() == b.Text(), nil
		}
		if kind >= Record {
			return bytes.Equal(a.AppendKey(nil), b.AppendKey(nil)), nil
		}
	}
	order, err := Compare(a, b)
	return order == 0 && err == nil, err
}
