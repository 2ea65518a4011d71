package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Compare orders two values: -1, 0 or 1. NULL is lowest. Numbers and bits
// compare by exact value, and strings by code point. A string that meets
// another kind is converted to it. Records and arrays have no order.
func Compare(a, b Value) (int, error) {
	ka, kb := a.Kind(), b.Kind()
	switch {
	case ka == Bigint && kb == Bigint:
		return cmp.Compare(a.Int(), b.Int()), nil
	case ka == String && kb == String:
		return strings.Compare(a.Text(), b.Text()), nil
	case ka == Null || kb == Null:
		return cmp.Compare(ka, kb), nil
	case ka <= Float && kb <= Float:
		return compareNumbers(a, b), nil
	case ka == Datetime && kb == Datetime:
		return cmp.Compare(a.Time(), b.Time()), nil
	case ka == String && kb < Record:
		order, err := Compare(b, a)
		return -order, err
	case kb == String && ka < Record:
		var err error
		if a.IsNumber() {
			b, err = b.ToNumber()
		} else {
			b, err = b.To(ka)
		}
		if err != nil {
			return 0, err
		}
		return Compare(a, b)
	}
	return 0, fmt.Errorf("cannot compare the %s %s with the %s %s", ka, a.Brief(), kb, b.Brief())
}

func compareNumbers(a, b Value) int {
	x, y := a.Float(), b.Float()
	if x != y || math.Abs(x) < 1<<53 {
		return cmp.Compare(x, y)
	}
	if a.isLongInteger() && b.isLongInteger() { // of one sign, since they round alike
		order := cmp.Or(cmp.Compare(a.n, b.n), strings.Compare(a.bytes(), b.bytes()))
		return order * cmp.Compare(x, 0)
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
	switch kind := a.Kind(); {
	case kind != b.Kind():
	case kind == String:
		return a.Text() == b.Text(), nil
	case kind >= Record:
		return bytes.Equal(a.AppendKey(nil), b.AppendKey(nil)), nil
	}
	order, err := Compare(a, b)
	return order == 0 && err == nil, err
}

// AppendKey appends bytes that are the same for values of one group: 1 and
// 1.0, a string however it is escaped, records with their fields in any order
// or letter case. Keys can be joined end to end. They are not ordered.
func (v Value) AppendKey(dst []byte) []byte {
	switch kind := v.Kind(); kind {
	case String:
		return appendSized(dst, byte(String), v.Text())
	case Bigint, Bit, Datetime:
		return binary.LittleEndian.AppendUint64(append(dst, byte(kind)), uint64(v.Int()))
	case Float:
		return v.appendFloatKey(dst)
	case Array:
		dst = append(dst, byte(Array))
		for _, item := range v.Elements() {
			dst = item.AppendKey(dst)
		}
		return append(dst, endOfKey)
	case Record:
		var fields [][]byte
		for name, field := range v.Fields() {
			fields = append(fields, field.AppendKey(Text(strings.ToLower(name.Text())).AppendKey(nil)))
		}
		slices.SortFunc(fields, bytes.Compare)
		return append(append(append(dst, byte(Record)), bytes.Join(fields, nil)...), endOfKey)
	}
	return append(dst, byte(Null))
}

// Leading bytes of keys, beside the kinds.
const longIntegerKey, endOfKey = 0xfe, 0xff

func (v Value) appendFloatKey(dst []byte) []byte {
	switch f := v.Float(); {
	case v.isLongInteger():
		return appendSized(dst, longIntegerKey, v.bytes())
	case f != math.Trunc(f):
		return binary.LittleEndian.AppendUint64(append(dst, byte(Float)), math.Float64bits(f))
	case inInt64(f):
		return Int(int64(f)).AppendKey(dst)
	default:
		return appendSized(dst, longIntegerKey, strconv.FormatFloat(f, 'f', 0, 64))
	}
}

func appendSized(dst []byte, lead byte, s string) []byte {
	return append(binary.AppendUvarint(append(dst, lead), uint64(len(s))), s...)
}

// A Short stands for a small value as it is spelt, and can be compared with ==.
type Short struct{ first, last, form uint64 }

// Short reports false for records, arrays and text of more than 16 bytes.
func (v Value) Short() (Short, bool) {
	if v.data == nil {
		return Short{first: v.n, form: uint64(v.tag)}, true
	}
	if v.Kind() >= Record || v.n > 16 {
		return Short{}, false
	}
	s, short := v.bytes(), Short{form: v.n<<8 | uint64(v.tag)}
	if len(s) >= 8 {
		short.first, short.last = word(s), word(s[len(s)-8:])
		return short, true
	}
	for i := range len(s) {
		short.first = short.first<<8 | uint64(s[i])
	}
	return short, true
}

// Hash mixes well into its high bits. It has no seed, so it suits a cache and not a table.
func (s Short) Hash() uint64 {
	return (s.first*0x9e3779b97f4a7c15 ^ s.last ^ s.last>>32 + s.form) * 0xd6e8feb86659fd93
}
