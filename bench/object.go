package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"sluice/shared/query/value"
)

// An object keeps its fields in order: a name, its value, a name...
type object []any

// get returns the value of a field that the object has.
func (o object) get(name string) any { return o[o.valueIndex(name)] }

// set changes the value of a field that the object has.
func (o object) set(name string, v any) { o[o.valueIndex(name)] = v }

func (o object) valueIndex(name string) int {
	for i := 0; i < len(o); i += 2 {
		if o[i] == name {
			return i + 1
		}
	}
	panic("the object has no field " + name)
}

func marshal(v any) string { return string(appendJSON(nil, v)) }

// appendJSON is several times quicker than a MarshalJSON method, whose text
// encoding/json checks again at each level.
func appendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return value.AppendQuoted(dst, v)
	case int, int64, bool:
		return fmt.Append(dst, v)
	case object:
		return appendObject(dst, v)
	case []object:
		return appendArray(dst, v)
	case []any:
		return appendArray(dst, v)
	}
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // the generators make nothing that it refuses
	}
	return append(dst, text...)
}

func appendObject(dst []byte, o object) []byte {
	dst = append(dst, '{')
	for i := 0; i < len(o); i += 2 {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJSON(dst, o[i])
		dst = append(dst, ':')
		dst = appendJSON(dst, o[i+1])
	}
	return append(dst, '}')
}

func appendArray[T any](dst []byte, items []T) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJSON(dst, item)
	}
	return append(dst, ']')
}

// escapeUnicode writes JSON in ASCII, as Python and .NET do by default.
func escapeUnicode(text string) string {
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return ascii.String()
}
