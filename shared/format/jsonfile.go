package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"sluice/shared/query/value"
)

// A jsonSource cuts a JSON file between events.
type jsonSource struct {
	file io.Reader
	rest []byte // read, but after the last cut
	line int
	err  error // from file; given once rest is used up
}

func (s *jsonSource) next(c *Chunk) error {
	c.text = append(c.text, s.rest...)
	cut := 0
	for cut == 0 && s.err == nil {
		if len(c.text) > value.MaxBytes {
			return s.skipLongEvent(c.text)
		}
		c.text = s.fill(c.text, min(max(chunkSize, len(c.text)), value.MaxBytes+chunkSize-len(c.text)))
		cut = lastCut(c.text)
	}
	if errors.Is(s.err, io.EOF) {
		cut = len(c.text)
	}
	s.rest = append(s.rest[:0], c.text[cut:]...)
	if cut == 0 {
		return s.err
	}
	c.text, c.line = c.text[:cut], s.line
	s.line += bytes.Count(c.text, newline)
	return nil
}

// fill appends n bytes of the file, or all that is left.
func (s *jsonSource) fill(text []byte, n int) []byte {
	text = slices.Grow(text, n+padding)
	n, s.err = fill(s.file, text[len(text):][:n])
	return text[:len(text)+n]
}

// lastCut returns a place between two events near the end of text, or 0.
func lastCut(text []byte) int {
	// A string holds no line break, and inside an event a comma would come
	// between the braces. So this cut needs no look at what came before.
	for end := len(text) - 1; end > 0; {
		end = bytes.LastIndexByte(text[:end], '\n')
		if end > 0 && text[end+1] == '{' &&
			bytes.HasSuffix(bytes.TrimRight(text[:end], " \t\r\n"), []byte("}")) {
			return end + 1
		}
	}
	cut := 0
	for {
		start := skipSeparators(text, cut)
		if start == len(text) {
			return start
		}
		end, final := extent(text, start)
		if !final {
			// The event keeps its indentation, which extent goes by.
			return max(cut, start-columnOf(text, start))
		}
		cut = end
	}
}

// skipLongEvent reads on to the next line that starts with a brace.
func (s *jsonSource) skipLongEvent(text []byte) error {
	bad := &BadEvent{Line: s.line, Cause: fmt.Sprintf("an event is over %d MB, or is never closed", value.MaxBytes>>20)}
	for {
		if i := bytes.Index(text[1:], []byte("\n{")); i >= 0 || s.err != nil {
			i += 2
			if i < 2 {
				i = len(text)
			}
			s.line += bytes.Count(text[:i], newline)
			s.rest = append(s.rest[:0], text[i:]...)
			return bad
		}
		last := len(text) - 2
		s.line += bytes.Count(text[:last], newline)
		text = s.fill(append(text[:0], text[last:]...), chunkSize)
	}
}
