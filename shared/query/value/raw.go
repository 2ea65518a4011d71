package value

import (
	"iter"
	"strings"
	"unsafe"
)

// safeDigits is how many digits always fit an int64.
const safeDigits = 18

// The Raw constructors borrow JSON that the caller has checked.

// RawNull returns the NULL that is not missing.
func RawNull() Value { return Value{tag: raw} }

// RawString returns the string whose JSON, without the quotes, is text.
func RawString(text []byte, hasEscapes bool) Value {
	if hasEscapes {
		return ofBytes(text, tag(String)|raw|escaped)
	}
	return ofBytes(text, tag(String)|raw)
}

// SmallDigits is the length up to which an integer is decoded at once. That
// costs less than keeping its text, and it has only one spelling.
const SmallDigits = 7

// RawNumber returns the number whose JSON is text. An integer has no fraction
// and no exponent.
func RawNumber(text []byte, integer bool) Value {
	if integer && len(text) <= SmallDigits && text[0] != '-' {
		return Int(parseCheckedInt(ofBytes(text, 0).bytes()))
	}
	if integer && (len(text) <= safeDigits || fitsInt64(text)) {
		return ofBytes(text, tag(Bigint)|raw)
	}
	return ofBytes(text, tag(Float)|raw)
}

func fitsInt64(text []byte) bool {
	limit := "9223372036854775807"
	if text[0] == '-' {
		limit = "-9223372036854775808"
	}
	return len(text) < len(limit) || len(text) == len(limit) && string(text) <= limit
}

// RawComposite returns the Record or Array whose JSON is text. hasSpace says
// that there may be white space between its tokens.
func RawComposite(kind Kind, text []byte, hasSpace bool) Value {
	if hasSpace {
		return ofBytes(text, tag(kind)|raw|spaced)
	}
	return ofBytes(text, tag(kind)|raw)
}

// cut returns the value at the start of checked JSON, and the text after it.
func cut(s string, space tag) (Value, string) {
	switch s[0] {
	case '"':
		end := stringEnd(s, 0)
		text := s[1 : end-1]
		if strings.IndexByte(text, '\\') >= 0 {
			return ofString(text, tag(String)|raw|escaped), s[end:]
		}
		return ofString(text, tag(String)|raw), s[end:]
	case '{':
		end := compositeEnd(s)
		return ofString(s[:end], tag(Record)|raw|space), s[end:]
	case '[':
		end := compositeEnd(s)
		return ofString(s[:end], tag(Array)|raw|space), s[end:]
	case 't':
		return Bool(true), s[len("true"):]
	case 'f':
		return Bool(false), s[len("false"):]
	case 'n':
		return RawNull(), s[len("null"):]
	}
	end, integer := 0, true
	for ; end < len(s) && s[end] > ' ' && s[end] != ',' && s[end] != ']' && s[end] != '}'; end++ {
		integer = integer && s[end] != '.' && s[end] <= '9'
	}
	return RawNumber(unsafe.Slice(unsafe.StringData(s), end), integer), s[end:]
}

// stringEnd returns the index after the string whose opening quote is s[i].
func stringEnd(s string, i int) int {
	for {
		i += 1 + strings.IndexByte(s[i+1:], '"')
		first := i
		for s[first-1] == '\\' {
			first--
		}
		if (i-first)%2 == 0 {
			return i + 1
		}
	}
}

func compositeEnd(s string) int {
	for i, depth := 0, 0; ; i++ {
		switch s[i] {
		case '"':
			i = stringEnd(s, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
}

// A Cursor steps through the elements of an array, or the names and values of
// a record in turn.
type Cursor struct {
	items []Value
	text  string
	space tag
}

// Cursor returns a cursor at the start of v. It is empty unless v is a Record
// or an Array.
func (v Value) Cursor() Cursor {
	switch {
	case v.Kind() < Record:
		return Cursor{}
	case v.isRaw():
		return Cursor{text: v.bytes()[1 : v.n-1], space: v.tag & spaced}
	}
	return Cursor{items: v.values()}
}

// Next returns the next item, or false at the end.
func (c *Cursor) Next() (item Value, ok bool) {
	if len(c.items) > 0 {
		item, c.items = c.items[0], c.items[1:]
		return item, true
	}
	for i := range len(c.text) {
		if b := c.text[i]; b > ' ' && b != ',' && b != ':' {
			item, c.text = cut(c.text[i:], c.space)
			return item, true
		}
	}
	return Value{}, false
}

// Elements yields the elements of an Array with their indexes.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != Array {
			return
		}
		for i, c := 0, v.Cursor(); ; i++ {
			if item, ok := c.Next(); !ok || !yield(i, item) {
				return
			}
		}
	}
}

// Fields yields the names, which are Strings, and the values of a Record.
func (v Value) Fields() iter.Seq2[Value, Value] {
	return func(yield func(name, field Value) bool) {
		if v.Kind() != Record {
			return
		}
		for c := v.Cursor(); ; {
			name, ok := c.Next()
			if field, _ := c.Next(); !ok || !yield(name, field) {
				return
			}
		}
	}
}

// Items returns what was given to [ArrayOf] or [RecordOf], and nil for any
// other value.
func (v Value) Items() []Value {
	if v.tag != tag(Array) && v.tag != tag(Record) {
		return nil
	}
	return v.values()
}

// Len counts the elements of an Array or the fields of a Record.
func (v Value) Len() int {
	n := 0
	for c := v.Cursor(); ; n++ {
		if _, ok := c.Next(); !ok {
			break
		}
	}
	if v.Kind() == Record {
		return n / 2
	}
	return n
}

// Index returns an element of an Array, or NULL if there is none.
func (v Value) Index(i int64) Value {
	for n, item := range v.Elements() {
		if int64(n) == i {
			return item
		}
	}
	return Value{}
}

// Field returns a field of a Record, or NULL if there is none.
func (v Value) Field(name string) Value {
	field, _ := v.Lookup(name)
	return field
}

// Lookup finds a field of a Record by [SameName]. Of several, the last counts.
func (v Value) Lookup(name string) (field Value, found bool) {
	for key, item := range v.Fields() {
		if SameName(key.Text(), name) {
			field, found = item, true
		}
	}
	return field, found
}

// SameName reports whether two names mean one field: letter case, and spaces
// around a name, do not count.
func SameName(a, b string) bool {
	return a == b || strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

// FoldName returns a name in lower case and without spaces around it, as a key for a map of names.
func FoldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
