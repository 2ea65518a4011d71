package sink

import (
	"bytes"

	"sluice/shared/query/value"
)

// RowIDColumn holds a row's stable id in services that cannot drop repeats themselves.
const RowIDColumn = "SluiceRowId"

// AppendField adds a field to the JSON object that dst ends in, whose closing
// brace is not written yet.
func AppendField(dst []byte, name string, v value.Value) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return v.AppendJSON(append(value.AppendQuoted(dst, name), ':'))
}

// AppendWith appends the JSON object with a text field more. A field of that
// name, from an earlier job of a chain, is left out.
func AppendWith(dst, object []byte, name, text string) []byte {
	if !bytes.Contains(object, []byte(name)) {
		dst = append(dst, object[:len(object)-1]...)
	} else {
		dst = append(dst, '{')
		for key, v := range value.RawComposite(value.Record, object, false).Fields() {
			if key.Text() != name {
				dst = AppendField(dst, key.Text(), v)
			}
		}
	}
	return append(AppendField(dst, name, value.Text(text)), '}')
}

// RowIDBytes is what [AppendArray] adds to each item, at most.
const RowIDBytes = len(RowIDColumn) + 32 + len(`,"":"",`)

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

// QuoteIntegers makes a string of each long integer in json[start:] that is
// tooLarge for a service. It also returns how deep that part nests.
func QuoteIntegers(json []byte, start int, tooLarge func(value.Value) bool) (_ []byte, deepest int) {
	var quoted []byte
	copied, depth := start, 0
	for i := start; i < len(json); i++ {
		switch b := json[i]; {
		case b == '"':
			for i++; json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
		case b == '{' || b == '[':
			depth++
			deepest = max(deepest, depth)
		case b == '}' || b == ']':
			depth--
		case b == '-' || '0' <= b && b <= '9':
			end := i
			for end < len(json) && json[end] != ',' && json[end] != '}' && json[end] != ']' {
				end++
			}
			if number := json[i:end]; len(number) > 15 && !bytes.ContainsAny(number, ".eE") && tooLarge(value.RawNumber(number, true)) {
				quoted = append(append(append(append(quoted, json[copied:i]...), '"'), number...), '"')
				copied = end
			}
			i = end - 1
		}
	}
	if quoted != nil {
		json = append(json[:start], append(quoted, json[copied:]...)...)
	}
	return json, deepest
}
