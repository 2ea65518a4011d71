package value

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendJSON appends v as JSON on one line. What came from JSON keeps its
// spelling. A float that is not finite becomes null.
func (v Value) AppendJSON(dst []byte) []byte {
	if v.isRaw() && !v.IsNull() {
		switch {
		case v.Kind() == String:
			return append(append(append(dst, '"'), v.bytes()...), '"')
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
		return append(v.Time().AppendISO(append(dst, '"')), '"')
	case Record:
		return append(appendItems(append(dst, '{'), v.values(), ",:"), '}')
	case Array:
		return append(appendItems(append(dst, '['), v.values(), ",,"), ']')
	}
	return append(dst, "null"...)
}

// appendItems puts the two separators between the items by turns.
func appendItems(dst []byte, items []Value, separators string) []byte {
	for i, item := range items {
		if i > 0 {
			dst = append(dst, separators[i%2])
		}
		dst = item.AppendJSON(dst)
	}
	return dst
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
	if size := math.Abs(f); size != 0 && size < exponentBelow || size >= exponentFrom {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

func appendCompact(dst []byte, s string) []byte {
	start := 0
	for i := 0; i < len(s); {
		switch c := s[i]; {
		case c == '"':
			i = stringEnd(s, i)
		case c > ' ':
			i++
		default:
			dst = append(dst, s[start:i]...)
			for i++; s[i] <= ' '; i++ {
			}
			start = i
		}
	}
	return append(dst, s[start:]...)
}

// AppendQuoted appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); i++ {
		for i+8 < len(s) && plainASCII(s[i:]) {
			i += 8
		}
		c := s[i]
		if c-' ' < utf8.RuneSelf-' ' && c != '"' && c != '\\' {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		}
		dst, start = append(dst, s[start:i]...), i+1
		if short := strings.IndexByte(escapedBytes, c); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else if c < ' ' {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		} else {
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// word returns the first eight bytes of s.
func word(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

// plainASCII reports whether the first eight bytes of s need no escape and no check.
func plainASCII(s string) bool {
	const ones = 0x0101010101010101
	w := word(s)
	return ((w^ones*'"'-ones)|(w^ones*'\\'-ones)|(w-ones*' ')|w)&(ones*0x80) == 0
}

// JSON's short escapes, and the bytes that they stand for.
const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

var unescapedByte = func() (table [256]byte) {
	for i := range len(escapeLetters) {
		table[escapeLetters[i]] = escapedBytes[i]
	}
	return table
}()

// AppendUnescaped appends the characters of a checked JSON string, given
// without its quotes. Half of a surrogate pair becomes U+FFFD.
func AppendUnescaped(dst []byte, s string) []byte {
	for len(s) > 0 {
		switch {
		case s[0] != '\\':
			n := strings.IndexByte(s, '\\')
			if n < 0 {
				n = len(s)
			}
			dst, s = append(dst, s[:n]...), s[n:]
		case s[1] != 'u':
			dst, s = append(dst, unescapedByte[s[1]]), s[2:]
		default:
			r := hexRune(s)
			s = s[6:]
			if utf16.IsSurrogate(r) && strings.HasPrefix(s, `\u`) {
				if pair := utf16.DecodeRune(r, hexRune(s)); pair != utf8.RuneError {
					r, s = pair, s[6:]
				}
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// hexRune reads the \uXXXX at the start of s.
func hexRune(s string) (r rune) {
	for _, c := range []byte(s[2:6]) {
		r = r<<4 | rune(c&15+c>>6*9)
	}
	return r
}
