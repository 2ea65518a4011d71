package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"sluice/shared/query/value"
)

// records reads a format other than JSON.
type records interface {
	// next appends the JSON of the next record, with no line break, and says
	// on which line it was found. After a *BadEvent it can be called again.
	next(dst []byte) (_ []byte, line int, err error)
}

// A recordSource gathers records into chunks, each on the line it came from.
type recordSource struct {
	records records
	record  []byte // read, but too far down the file for the last chunk
	line    int
	err     error // waits for the records before it to be taken
}

func (s *recordSource) next(c *Chunk) error {
	const maxGap = 100 // lines between two records of a chunk
	for last := 0; len(c.text) < chunkSize && s.err == nil; {
		if len(s.record) == 0 {
			s.record, s.line, s.err = s.records.next(s.record)
			if s.err != nil {
				s.record = s.record[:0]
				break
			}
		}
		if last == 0 {
			c.line, last = s.line, s.line
		} else if s.line-last > maxGap {
			break
		}
		for ; last < s.line; last++ {
			c.text = append(c.text, '\n')
		}
		c.text, s.record = append(c.text, s.record...), s.record[:0]
	}
	if len(c.text) > 0 {
		return nil
	}
	err := s.err
	if _, ok := errors.AsType[*BadEvent](err); ok {
		s.err = nil
	}
	return err
}

// appendAll appends the records of a body as one array.
func appendAll(dst []byte, r records) (_ []byte, err error) {
	for dst = append(dst, '['); len(dst) <= value.MaxBytes; {
		end := len(dst)
		dst, _, err = r.next(dst)
		if errors.Is(err, io.EOF) {
			return append(dst[:end], ']'), nil
		} else if err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return dst, fmt.Errorf("the body is over %d MB as JSON", value.MaxBytes>>20)
}

// textRecords takes each line that is not blank as an event.
type textRecords struct {
	lines *bufio.Scanner
	line  int
}

func newTextRecords(r io.Reader) *textRecords {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, value.MaxBytes)
	return &textRecords{lines: lines}
}

func (t *textRecords) next(dst []byte) ([]byte, int, error) {
	for t.lines.Scan() {
		t.line++
		if text := t.lines.Bytes(); checkUTF8(text) != nil {
			return dst, 0, &BadEvent{Line: t.line, Cause: textFault(text), Text: text}
		} else if len(bytes.TrimSpace(text)) > 0 {
			return appendTextEvent(dst, text), t.line, nil
		}
	}
	if errors.Is(t.lines.Err(), bufio.ErrTooLong) {
		return dst, 0, fmt.Errorf("line %d is over %d MB", t.line+1, value.MaxBytes>>20)
	}
	return dst, 0, cmp.Or(t.lines.Err(), io.EOF)
}

func appendTextEvent(dst, text []byte) []byte {
	return append(value.TextBytes(text).AppendJSON(append(dst, `{"text":`...)), '}')
}
