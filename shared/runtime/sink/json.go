package sink

import (
	"bytes"

	"sluice/shared/query/value"
)

// RowIDColumn holds a row's stable id in services that cannot drop repeats themselves.
const RowIDColumn = "SluiceRowId"

// RowIDBytes is what [AppendArray] adds to each item, at most.
const RowIDBytes = len(RowIDColumn) + 32 + len(`,"":"",`)

// AppendField adds a field to the JSON object that dst ends in, whose closing
// brace is not written yet.
func AppendField(dst []byte, name string, v value.Value) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = value.AppendQuoted(dst, name)
	dst = append(dst, ':')
	return v.AppendJSON(dst)
}

// AppendObject appends fields as a JSON object.
func AppendObject(dst []byte, fields []Field) []byte {
	dst = append(dst, '{')
	for _, field := range fields {
		dst = AppendField(dst, field.Name, field.Value)
	}
	return append(dst, '}')
}

// AppendWith appends a JSON object with one more text field. If the object has a field of that name,
// as it does when an earlier job of a chain wrote it, that field is left out.
func AppendWith(dst, object []byte, name, text string) []byte {
	if bytes.Contains(object, []byte(name)) {
		dst = append(dst, '{')
		for key, v := range value.RawComposite(value.Record, object, false).Fields() {
			if key.Text() != name {
				dst = AppendField(dst, key.Text(), v)
			}
		}
	} else {
		dst = append(dst, object[:len(object)-1]...)
	}
	dst = AppendField(dst, name, value.Text(text))
	return append(dst, '}')
}

// AppendArray appends the items as a JSON array, each with its id if withIDs.
func AppendArray(dst []byte, items []Item, withIDs bool) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if withIDs {
			dst = AppendWith(dst, item.Data, RowIDColumn, item.ID)
		} else {
			dst = append(dst, item.Data...)
		}
	}
	return append(dst, ']')
}

// safeDigits is the length up to which every service holds an integer exactly.
const safeDigits = 15

// QuoteIntegers makes a string of each long integer in json[start:] that is
// tooLarge for a service. It also returns how deep that part nests.
func QuoteIntegers(json []byte, start int, tooLarge func(value.Value) bool) (_ []byte, deepest int) {
	var rewritten []byte // json[start:copied], with its quotes; nil until an integer needs them
	copied := start
	depth := 0
	for i := start; i < len(json); i++ {
		switch b := json[i]; {
		case b == '"':
			i = closingQuote(json, i)
		case b == '{' || b == '[':
			depth++
			deepest = max(deepest, depth)
		case b == '}' || b == ']':
			depth--
		case b == '-' || '0' <= b && b <= '9':
			end := numberEnd(json, i)
			number := json[i:end]
			isLongInteger := len(number) > safeDigits && !bytes.ContainsAny(number, ".eE")
			if isLongInteger && tooLarge(value.RawNumber(number, true)) {
				rewritten = append(rewritten, json[copied:i]...)
				rewritten = value.AppendQuoted(rewritten, string(number))
				copied = end
			}
			i = end - 1
		}
	}
	if rewritten == nil {
		return json, deepest
	}
	rewritten = append(rewritten, json[copied:]...)
	return append(json[:start], rewritten...), deepest
}

// closingQuote returns the index of the quote that ends the string which opens at json[open].
func closingQuote(json []byte, open int) int {
	i := open + 1
	for json[i] != '"' {
		if json[i] == '\\' {
			i++
		}
		i++
	}
	return i
}

// numberEnd returns the index after the number that starts at json[start].
func numberEnd(json []byte, start int) int {
	end := start
	for end < len(json) && json[end] != ',' && json[end] != '}' && json[end] != ']' {
		end++
	}
	return end
}
