package value

import "strings"

// WithoutBits returns v with the bigint 1 or 0 in place of each bit, at any depth.
func (v Value) WithoutBits() Value {
	switch {
	case v.Kind() < Record:
		return v.Widen(Bigint)
	case v.isRaw():
		return ofString(spellBitsAsDigits(v.bytes()), v.tag)
	}
	items := make([]Value, v.n)
	for i, item := range v.values() {
		items[i] = item.WithoutBits()
	}
	return ofValues(items, v.tag)
}

// spellBitsAsDigits replaces true and false in checked JSON, but not within its strings.
func spellBitsAsDigits(json string) string {
	var respelt strings.Builder
	copied := 0
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case '"':
			i = stringEnd(json, i) - 1
		case 't':
			respelt.WriteString(json[copied:i])
			respelt.WriteByte('1')
			copied = i + len("true")
		case 'f':
			respelt.WriteString(json[copied:i])
			respelt.WriteByte('0')
			copied = i + len("false")
		}
	}
	if copied == 0 {
		return json
	}
	respelt.WriteString(json[copied:])
	return respelt.String()
}
