package format

// relax appends text as strict JSON, if its only faults are those of JSON as
// scripts write it: strings in single quotes, and a comma before a closing
// bracket. Lines stay as they are, and so do columns, but for escaped quotes.
func relax(dst, text []byte) []byte {
	var quote, previous byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && c == '\\' && i+1 < len(text):
			i++
			if text[i] != '\'' {
				dst = append(dst, c)
			}
			c = text[i]
		case quote != 0 && c == quote:
			quote, c = 0, '"'
		case quote != 0 && c == '"':
			dst = append(dst, '\\')
		case quote != 0:
		case c == '"' || c == '\'':
			quote, c = c, '"'
		case c == ',' && previous != '[' && previous != '{':
			next := i + 1
			for next < len(text) && isSpace(text[next]) {
				next++
			}
			if next < len(text) && (text[next] == '}' || text[next] == ']') {
				c = ' '
			}
		}
		if !isSpace(c) {
			previous = c
		}
		dst = append(dst, c)
	}
	return dst
}
