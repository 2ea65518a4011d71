package format

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
)

// A dialect is the way that one CSV file is written.
type dialect struct {
	delimiter   rune
	headerLine  int  // what is above it is a title
	bareReturns bool // lines end in CR alone
	agreeing    int  // sample rows that have the usual number of values, if that is more than one
}

// sampleSize and sampleRows bound the look at a file's start.
const sampleSize, sampleRows = 64 << 10, 40

func (d dialect) reader(r io.Reader) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = d.delimiter, -1, true
	rows.TrimLeadingSpace = d.delimiter > ' ' // it would swallow a tab that is the delimiter
	return rows
}

// findDialect picks the delimiter that splits most rows alike, unless one is
// given, here or by a first line such as sep=; which Excel reads.
func findDialect(sample []byte, given rune) (best dialect) {
	sample = sample[:min(len(sample), sampleSize)]
	bareReturns := !bytes.Contains(sample, newline)
	bareReturns = bareReturns && bytes.ContainsRune(sample, '\r')
	if bareReturns {
		sample = bytes.ReplaceAll(sample, []byte("\r"), newline)
	}
	candidates, skipped := ",;\t|", 0
	if first, rest, _ := bytes.Cut(sample, newline); len(first) > 4 && bytes.EqualFold(first[:4], []byte("sep=")) && strings.ContainsRune(candidates+" :", rune(first[4])) {
		candidates, sample, skipped = string(first[4:5]), rest, 1
	}
	if given != 0 {
		candidates = string(given)
	}
	for i, delimiter := range candidates {
		if i > 0 && !bytes.ContainsRune(sample, delimiter) {
			continue
		}
		d := dialect{delimiter: delimiter, bareReturns: bareReturns}
		d.measure(sample)
		if i == 0 || d.agreeing > best.agreeing {
			best = d
		}
	}
	best.headerLine += skipped
	return best
}

func (d *dialect) measure(sample []byte) {
	type row struct {
		line, used int
		comment    bool
	}
	var (
		rows         []row
		widths, used []int
	)
	for r, tries := d.reader(bytes.NewReader(sample)), 0; len(rows) < sampleRows && tries < 10*sampleRows; tries++ {
		cells, err := r.Read()
		if _, syntax := errors.AsType[*csv.ParseError](err); err != nil && !syntax {
			break
		}
		if n := usedWidth(cells); err == nil && n > 0 {
			line, _ := r.FieldPos(0)
			rows = append(rows, row{line, n, strings.HasPrefix(cells[0], "#")})
			widths, used = append(widths, len(cells)), append(used, n)
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok && len(cells) > 0 {
			rows = append(rows, row{line: syntax.StartLine, used: math.MaxInt}) // never taken for a title
		}
	}
	if width, count := commonest(widths); width > 1 {
		d.agreeing = count
	}
	// A title is narrower than the table. One that is only a little narrower
	// could be a header that lacks a name, so it must be set apart too.
	usual, _ := commonest(used)
	for i, r := range rows {
		setApart := slices.ContainsFunc(rows[i+1:], func(below row) bool { return below.used >= usual }) &&
			(r.comment || rows[i+1].line > r.line+1)
		d.headerLine = r.line
		if r.used >= usual || 2*r.used > usual && !setApart {
			return
		}
	}
}

// commonest returns the largest of the most frequent numbers.
func commonest(numbers []int) (most, count int) {
	for i, n := range numbers {
		times := 0
		for _, other := range numbers[i:] {
			if other == n {
				times++
			}
		}
		if times > count || times == count && n > most {
			most, count = n, times
		}
	}
	return most, count
}

// usedWidth counts cells up to the last that is not blank.
func usedWidth(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}
