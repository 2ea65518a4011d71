package jsonfmt

import "bytes"

// Azure's own logs hold raw line breaks in strings. A line that is cut off in a string looks
// the same at first, and this file tells the two apart, so that it swallows no other event.

// restOfString looks at a string from a line break within it. If the string goes on to a quote
// after which its record or array can go on, end is the index of that quote. Otherwise the
// line is cut off, and end is 0. final is false if more text could change the answer.
func restOfString(text []byte, lineBreak int, quote byte) (end int, final bool) {
	for i := lineBreak; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' && startsEvent(bytes.TrimLeft(text[i+1:], " \t,[")):
			return 0, true
		case c == '\\' && i+1 < len(text) && text[i+1] != '\n':
			i++
		case c == quote:
			after := bytes.TrimLeft(text[i+1:], " \t\r\n")
			if len(after) == 0 {
				return 0, false
			}
			if after[0] != ',' && after[0] != '}' && after[0] != ']' {
				return 0, true
			}
			return i, true
		}
	}
	return 0, false
}

// startsEvent reports whether text starts as an object does. JSON that is quoted in a string
// does not, since it has a backslash before its first key.
func startsEvent(text []byte) bool {
	inside, opens := bytes.CutPrefix(text, []byte("{"))
	if !opens {
		return false
	}
	inside = bytes.TrimLeft(inside, " \t\r\n")
	return len(inside) > 0 && (inside[0] == '"' || inside[0] == '\'' || inside[0] == '}')
}
