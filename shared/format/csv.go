package format

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sluice/shared/query/value"
)

// csvRecords reads CSV with a header. Every value is a string, as in ASA, and
// an empty one is NULL.
type csvRecords struct {
	rows    *csv.Reader
	source  recorder
	dialect dialect
	header  []string
	keys    []string // `,"name":` for each column
	text    []byte   // of the last row
}

func newCSVRecords(r io.Reader, d dialect) *csvRecords {
	c := &csvRecords{source: recorder{file: r, bareReturns: d.bareReturns}, dialect: d}
	c.rows = d.reader(&c.source)
	return c
}

func (c *csvRecords) next(dst []byte) ([]byte, int, error) {
	for {
		start := c.rows.InputOffset()
		cells, err := c.rows.Read()
		c.text = bytes.Trim(c.source.take(int(c.rows.InputOffset()-start)), "\r\n")
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			if syntax.StartLine < c.dialect.headerLine {
				continue
			}
			return dst, 0, c.bad(syntax.StartLine, `a quote is out of place or never closed; put the whole value in quotes, and write " as ""`)
		} else if err != nil {
			return dst, 0, err
		}
		line, _ := c.rows.FieldPos(0)
		c.trim(cells, line)
		switch used := usedWidth(cells); {
		case used == 0 || line < c.dialect.headerLine || slices.Equal(cells[:used], c.header):
		case checkUTF8(c.text) != nil:
			return dst, 0, c.bad(line, textFault(c.text))
		case c.header == nil:
			if err := c.readHeader(cells[:used]); err != nil {
				return dst, 0, c.bad(line, err.Error())
			}
		case used > len(c.keys) || len(cells) < len(c.keys):
			return dst, 0, c.bad(line, fmt.Sprintf("the row has %d values between %q, but the header on line %d has %d",
				len(cells), c.dialect.delimiter, c.dialect.headerLine, len(c.keys)))
		default:
			return c.appendRow(dst, cells), line, nil
		}
	}
}

// bad reports a row. Nothing can be read past a bad header.
func (c *csvRecords) bad(line int, cause string) error {
	if c.header == nil {
		return fmt.Errorf("line %d, the CSV header: %s", line, cause)
	}
	return &BadEvent{Line: line, Cause: cause, Text: c.text}
}

// trim removes stray spaces, but not those inside quotes.
func (c *csvRecords) trim(cells []string, firstLine int) {
	text, textLine := c.text, firstLine
	for i, cell := range cells {
		trimmed := strings.TrimSpace(cell)
		if len(trimmed) == len(cell) {
			continue
		}
		line, column := c.rows.FieldPos(i)
		for ; textLine < line; textLine++ {
			_, text, _ = bytes.Cut(text, newline)
		}
		if column > len(text) || text[column-1] != '"' {
			cells[i] = trimmed
		}
	}
}

func (c *csvRecords) readHeader(cells []string) error {
	seen := map[string]bool{}
	for i, name := range cells {
		name = strings.TrimSpace(name)
		if name == "" {
			name = fmt.Sprint("column", i+1)
		}
		if seen[strings.ToLower(name)] {
			return fmt.Errorf("two columns are named %q; the first row must name the columns", name)
		}
		seen[strings.ToLower(name)] = true
		c.keys = append(c.keys, string(value.AppendQuoted([]byte(","), name))+":")
	}
	c.keys[0] = "{" + c.keys[0][1:]
	c.header = slices.Clone(cells)
	return nil
}

func (c *csvRecords) appendRow(dst []byte, cells []string) []byte {
	for i, key := range c.keys {
		dst = append(dst, key...)
		if cells[i] == "" {
			dst = append(dst, "null"...)
		} else {
			dst = value.AppendQuoted(dst, cells[i])
		}
	}
	return append(dst, '}')
}

// A recorder keeps what has been read until it is taken, which gives each row
// its text and bounds a row that never ends.
type recorder struct {
	file        io.Reader
	bareReturns bool
	kept        bytes.Buffer
}

func (r *recorder) Read(p []byte) (int, error) {
	if r.kept.Len() > value.MaxBytes {
		return 0, fmt.Errorf("a CSV row is over %d MB; is a quote never closed?", value.MaxBytes>>20)
	}
	n, err := r.file.Read(p)
	if r.bareReturns {
		copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), newline))
	}
	r.kept.Write(p[:n])
	return n, err
}

func (r *recorder) take(n int) []byte { return r.kept.Next(n) }
