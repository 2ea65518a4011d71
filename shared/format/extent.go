package format

import (
	"bytes"
	"encoding/json"

	"sluice/shared/query/value"
)

const byteOrderMark = "\ufeff"

// skipSeparators skips what may lie between the events of a file. Brackets
// need not pair: ASA leaves an array open until it has finished the file. A
// byte order mark is where two files were joined, and 0x1e starts a record of
// RFC 7464.
func skipSeparators(text []byte, i int) int {
	for i < len(text) {
		switch c := text[i]; {
		case isSpace(c) || c == ',' || c == '[' || c == ']' || c == 0x1e:
			i++
		case bytes.HasPrefix(text[i:], []byte(byteOrderMark)):
			i += len(byteOrderMark)
		default:
			return i
		}
	}
	return i
}

// extent returns the end of the event at start, valid or not, and whether
// more text could not move it. A broken event ends before the next line that
// opens an object and is indented no further, so it spoils no neighbour.
func extent(text []byte, start int) (end int, final bool) {
	if text[start] != '{' {
		return strayExtent(text, start)
	}
	var (
		open            = make([]byte, 0, 32)
		quote, previous byte
		broken          bool
		neighbour       int
	)
	for i := start; i < len(text) && (!broken || neighbour == 0); i++ {
		switch c := text[i]; {
		case c == '\n':
			quote, broken = 0, broken || quote != 0
			rest := bytes.TrimLeft(text[i+1:], " \t")
			if neighbour == 0 && len(rest) > 0 && rest[0] == '{' && len(text)-len(rest)-i-1 <= columnOf(text, start) {
				neighbour = i
			}
			continue
		case quote != 0:
			if c == quote {
				quote = 0
			} else if c == '\\' && i+1 < len(text) && text[i+1] != '\n' {
				i++
			}
		case c <= ' ':
			continue
		case c == '"' || c == '\'':
			quote = c
		case c == '{' || c == '[':
			expected := i == start || previous == ':' || previous == '[' || previous == ',' && open[len(open)-1] == '['
			open = append(open, c)
			broken = broken || !expected || len(open) > value.MaxDepth
		case c == '}' || c == ']':
			open = open[:len(open)-1]
			if len(open) == 0 {
				return i + 1, true
			}
		}
		previous = text[i]
	}
	if neighbour > 0 {
		return neighbour, broken
	}
	return len(text), false
}

// strayExtent ends what is not an object: one element of an array, or else the line.
func strayExtent(text []byte, start int) (end int, final bool) {
	rest := text[start:]
	if n := bytes.IndexAny(rest, ",]\n"); n > 0 && json.Valid(rest[:n]) {
		return start + n, true
	}
	if n := bytes.IndexByte(rest, '\n'); n >= 0 {
		return start + n, true
	}
	return len(text), false
}

// columnOf counts the bytes before text[i] on its line.
func columnOf(text []byte, i int) int { return i - 1 - bytes.LastIndexByte(text[:i], '\n') }
