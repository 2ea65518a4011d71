package jsonfmt

import "sluice/shared/query/jsonscan"

// appendStrict appends text as strict JSON, if its only faults are those of JSON
// as scripts write it: strings in single quotes, and a comma before a closing
// bracket. Lines stay as they are, and so do columns, but for escaped quotes.
func appendStrict(dst, text []byte) []byte {
	var quote byte    // the quote that opened the current string, or 0
	var previous byte // the last byte written that is not white space
	for i := 0; i < len(text); i++ {
		c := text[i]
		inString := quote != 0
		switch {
		case inString && c == '\\' && i+1 < len(text):
			i++
			c = text[i]
			if c != '\'' { // JSON has no \'
				dst = append(dst, '\\')
			}
		case inString && c == quote:
			quote = 0
			c = '"'
		case inString && c == '"':
			dst = append(dst, '\\')
		case inString: // any other byte of a string stays
		case c == '"' || c == '\'':
			quote = c
			c = '"'
		case c == ',' && previous != '[' && previous != '{' && closesNext(text[i+1:]):
			c = ' '
		}
		if !jsonscan.IsSpace(c) {
			previous = c
		}
		dst = append(dst, c)
	}
	return dst
}

// closesNext reports whether text starts with a closing bracket, after any white space.
func closesNext(text []byte) bool {
	for _, c := range text {
		if !jsonscan.IsSpace(c) {
			return c == '}' || c == ']'
		}
	}
	return false
}
