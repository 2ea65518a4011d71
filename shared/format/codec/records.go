package codec

import (
	"errors"
	"fmt"
	"io"

	"sluice/shared/query/value"
)

// Records reads a format one record at a time. The functions below make a
// [Splitter], a [Converter] and a [Writer]'s Decode from it.
type Records interface {
	// Next appends the JSON of the next record, with no line break, and says
	// on which line it was found. A format with no lines counts its records.
	// After a *BadEvent it can be called again. At the end it returns io.EOF.
	Next(dst []byte) (_ []byte, line int, err error)
}

// SplitRecords gathers records into chunks. Line breaks between the records put
// each on the line that it came from, so that errors can name that line.
func SplitRecords(records Records) Splitter { return &recordSplitter{records: records} }

type recordSplitter struct {
	records Records
	pending []byte // a record that has been read, and is in no chunk yet
	line    int    // of pending
	err     error  // waits until the records before it have been taken
}

// maxLineGap bounds the line breaks between two records of a chunk. A wider gap starts a new chunk.
const maxLineGap = 100

func (s *recordSplitter) Next(c *Chunk) error {
	lastLine := 0 // the line on which the chunk ends; 0 while it is empty
	for len(c.Text) < ChunkSize && s.err == nil {
		if len(s.pending) == 0 {
			s.pending, s.line, s.err = s.records.Next(s.pending)
			if s.err != nil {
				s.pending = s.pending[:0]
				break
			}
		}
		if lastLine == 0 {
			c.Line = s.line
			lastLine = s.line
		}
		if s.line-lastLine > maxLineGap {
			break
		}
		for ; lastLine < s.line; lastLine++ {
			c.Text = append(c.Text, '\n')
		}
		c.Text = append(c.Text, s.pending...)
		s.pending = s.pending[:0]
	}
	if len(c.Text) > 0 {
		return nil
	}
	if bad, ok := errors.AsType[*BadEvent](s.err); ok {
		s.err = nil // the next call reads on
		return bad
	}
	return s.err
}

// AppendRecords appends all the records of a body as one JSON array.
func AppendRecords(dst []byte, records Records) ([]byte, error) {
	dst = append(dst, '[')
	for len(dst) <= value.MaxBytes {
		end := len(dst)
		var err error
		dst, _, err = records.Next(dst)
		if errors.Is(err, io.EOF) {
			return append(dst[:end], ']'), nil
		}
		if err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return dst, fmt.Errorf("the body is over %d MB as JSON", value.MaxBytes>>20)
}

// YieldRecords passes each record to yield, in memory of its own. It stops at the first error.
func YieldRecords(records Records, yield func(row []byte) error) error {
	for {
		row, _, err := records.Next(nil)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := yield(row); err != nil {
			return err
		}
	}
}
