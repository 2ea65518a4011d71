package value

import (
	"math"
	"strconv"
)

// AppendJSON appends v as JSON on one line. What came from JSON keeps its
// spelling. A float that is not finite becomes null.
func (v Value) AppendJSON(dst []byte) []byte {
	if v.isRaw() && !v.IsNull() {
		switch {
		case v.Kind() == String:
			dst = append(dst, '"')
			dst = append(dst, v.bytes()...)
			return append(dst, '"')
		case v.tag&spaced != 0:
			return appendCompact(dst, v.bytes())
		}
		return append(dst, v.bytes()...)
	}
	switch v.Kind() {
	case Bit:
		return strconv.AppendBool(dst, v.n != 0)
	case Bigint:
		return strconv.AppendInt(dst, int64(v.n), 10)
	case Float:
		return appendJSONFloat(dst, v.Float())
	case String:
		return AppendQuoted(dst, v.bytes())
	case Datetime:
		dst = append(dst, '"')
		dst = v.Time().AppendISO(dst)
		return append(dst, '"')
	case Record:
		return appendRecord(dst, v.values())
	case Array:
		return appendArray(dst, v.values())
	}
	return append(dst, "null"...)
}

func appendRecord(dst []byte, pairs []Value) []byte {
	dst = append(dst, '{')
	for i, item := range pairs {
		if isValue := i%2 == 1; isValue {
			dst = append(dst, ':')
		} else if i > 0 {
			dst = append(dst, ',')
		}
		dst = item.AppendJSON(dst)
	}
	return append(dst, '}')
}

func appendArray(dst []byte, items []Value) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item.AppendJSON(dst)
	}
	return append(dst, ']')
}

// appendJSONFloat writes a whole float as 1.0, so that it is read back as one.
func appendJSONFloat(dst []byte, f float64) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(dst, "null"...)
	}
	dst = appendFloat(dst, f)
	if f == math.Trunc(f) && math.Abs(f) < exponentFrom {
		dst = append(dst, ".0"...)
	}
	return dst
}

// Floats outside this range are written with an exponent, as in JavaScript.
const exponentBelow, exponentFrom = 1e-6, 1e21

func appendFloat(dst []byte, f float64) []byte {
	size := math.Abs(f)
	tiny := size != 0 && size < exponentBelow
	if tiny || size >= exponentFrom {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// appendCompact appends a checked record or array without the white space between its tokens.
func appendCompact(dst []byte, s string) []byte {
	start := 0 // of the text that is still to be copied
	for i := 0; i < len(s); {
		switch c := s[i]; {
		case c == '"':
			i = stringEnd(s, i)
		case c > ' ':
			i++
		default:
			dst = append(dst, s[start:i]...)
			for s[i] <= ' ' {
				i++
			}
			start = i
		}
	}
	return append(dst, s[start:]...)
}
