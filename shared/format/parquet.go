package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"sluice/shared/query/value"
)

const parquetMagic = "PAR1"

// maxPipedParquet limits a Parquet file that has to be held in memory, since
// its index is at its end.
const maxPipedParquet = 128 << 20

// parquetRecords puts rows together from their columns' values and levels.
type parquetRecords struct {
	file    *parquet.GenericReader[any]
	root    *parquetNode
	rows    []parquet.Row // read, and not yet given
	buffer  [64]parquet.Row
	columns [][]parquet.Value // what is left of the current row
	number  int
	err     error // from file; given after rows
}

type parquetNode struct {
	*parquet.Column
	children            []*parquetNode
	first, end          int // its leaf columns
	defined, repetition int // the levels of a value in it
	logical             format.LogicalTypeValue
}

// openParquet reads file in place if it can, and otherwise all of stream.
func openParquet(file, stream io.Reader) (_ *parquetRecords, err error) {
	defer catchParquet(&err)
	at, size, ok := inPlace(file)
	if !ok {
		all, err := io.ReadAll(io.LimitReader(stream, maxPipedParquet+1))
		if err != nil {
			return nil, err
		}
		if len(all) > maxPipedParquet {
			return nil, fmt.Errorf("a Parquet file over %d MB must be given by its path, and not piped or compressed", maxPipedParquet>>20)
		}
		at, size = bytes.NewReader(all), int64(len(all))
	}
	opened, err := parquet.OpenFile(at, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damagedParquet(err)
	}
	p := &parquetRecords{file: parquet.NewGenericReader[any](opened), root: &parquetNode{Column: opened.Root()}}
	p.root.grow()
	p.columns = make([][]parquet.Value, p.root.end)
	return p, nil
}

func inPlace(r io.Reader) (_ io.ReaderAt, size int64, ok bool) {
	file, ok := r.(interface {
		io.ReaderAt
		Stat() (fs.FileInfo, error)
	})
	if !ok {
		return nil, 0, false
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, false
	}
	return file, info.Size(), true
}

func damagedParquet(cause any) error {
	return fmt.Errorf("the Parquet data is damaged or cut short: %v", cause)
}

// catchParquet is for levels and sizes that disagree, at which the library panics.
func catchParquet(err *error) {
	if cause := recover(); cause != nil {
		*err = damagedParquet(cause)
	}
}

func (n *parquetNode) grow() {
	if logical := n.Type().LogicalType(); logical != nil {
		n.logical = logical.Value
	}
	n.end = n.first
	if n.Leaf() {
		n.end++
	}
	for _, column := range n.Columns() {
		child := &parquetNode{Column: column, first: n.end, defined: n.defined, repetition: n.repetition}
		if !column.Required() {
			child.defined++
		}
		if column.Repeated() {
			child.repetition++
		}
		child.grow()
		n.children, n.end = append(n.children, child), child.end
	}
}

func (p *parquetRecords) next(dst []byte) (_ []byte, _ int, err error) {
	defer catchParquet(&err)
	for len(p.rows) == 0 {
		if errors.Is(p.err, io.EOF) && int64(p.number) == p.file.NumRows() {
			return dst, 0, io.EOF
		} else if p.err != nil {
			return dst, 0, damagedParquet(p.err)
		}
		var n int
		n, p.err = p.file.ReadRows(p.buffer[:])
		p.rows = p.buffer[:n]
	}
	p.rows[0].Range(func(i int, values []parquet.Value) bool {
		p.columns[i] = values
		return true
	})
	p.rows = p.rows[1:]
	p.number++
	return p.appendContent(dst, p.root), p.number, nil
}

// present reports whether n has a value next. If not, it takes the marks that say so.
func (p *parquetRecords) present(n *parquetNode) bool {
	if p.columns[n.first][0].DefinitionLevel() >= n.defined {
		return true
	}
	for i := n.first; i < n.end; i++ {
		p.columns[i] = p.columns[i][1:]
	}
	return false
}

// repeats yields before each value of a repeated node.
func (p *parquetRecords) repeats(n *parquetNode) func(func() bool) {
	return func(yield func() bool) {
		for more := p.present(n); more && yield(); {
			left := p.columns[n.first]
			more = len(left) > 0 && left[0].RepetitionLevel() == n.repetition
		}
	}
}

func (p *parquetRecords) appendField(dst []byte, n *parquetNode) []byte {
	switch {
	case n.Repeated():
		dst = append(dst, '[')
		for range p.repeats(n) {
			dst = append(p.appendContent(dst, n), ',')
		}
		return closeWith(dst, ']')
	case p.present(n):
		return p.appendContent(dst, n)
	}
	return append(dst, "null"...)
}

func (p *parquetRecords) appendContent(dst []byte, n *parquetNode) []byte {
	if n.Leaf() {
		v := p.columns[n.first][0]
		p.columns[n.first] = p.columns[n.first][1:]
		return n.appendLeaf(dst, v)
	}
	switch n.logical.(type) {
	case *format.ListType:
		item := n.children[0]
		// Older writers repeat the element itself.
		if len(item.children) != 1 || item.Name() == "array" || strings.HasSuffix(item.Name(), "_tuple") {
			return p.appendField(dst, item)
		}
		dst = append(dst, '[')
		for range p.repeats(item) {
			dst = append(p.appendField(dst, item.children[0]), ',')
		}
		return closeWith(dst, ']')
	case *format.MapType:
		pair := n.children[0]
		dst = append(dst, '{')
		for range p.repeats(pair) {
			start := len(dst)
			dst = p.appendField(dst, pair.children[0])
			if dst[start] != '"' {
				dst = value.AppendQuoted(dst[:start], string(dst[start:]))
			}
			dst = append(p.appendField(append(dst, ':'), pair.children[1]), ',')
		}
		return closeWith(dst, '}')
	}
	dst = append(dst, '{')
	for _, child := range n.children {
		dst = append(p.appendField(append(value.AppendQuoted(dst, child.Name()), ':'), child), ',')
	}
	return closeWith(dst, '}')
}

func (n *parquetNode) appendLeaf(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32:
		return n.appendInteger(dst, int64(v.Int32()), uint64(v.Uint32()))
	case parquet.Int64:
		return n.appendInteger(dst, v.Int64(), v.Uint64())
	case parquet.Int96: // Spark's timestamp: nanoseconds, then a Julian day
		const julianUnixEpoch = 2440588
		words := v.Int96()
		return appendInstant(dst, time.Unix((int64(words[2])-julianUnixEpoch)*86400, int64(words[1])<<32|int64(words[0])))
	case parquet.Float:
		return appendReal(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendReal(dst, v.Double(), 64)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return n.appendBytes(dst, v.ByteArray())
	}
	return append(dst, "null"...)
}

func (n *parquetNode) appendInteger(dst []byte, i int64, unsigned uint64) []byte {
	switch t := n.logical.(type) {
	case *format.DateType:
		return appendDate(dst, i)
	case *format.DecimalType:
		return appendDecimal(dst, big.NewInt(i), int(t.Scale))
	case *format.TimestampType:
		return appendTimestamp(dst, i, int64(time.Second/t.Unit.Value.Duration()))
	case *format.IntType:
		if !t.IsSigned {
			return strconv.AppendUint(dst, unsigned, 10)
		}
	}
	return strconv.AppendInt(dst, i, 10)
}

func (n *parquetNode) appendBytes(dst, b []byte) []byte {
	switch t := n.logical.(type) {
	case *format.DecimalType:
		return appendDecimal(dst, signed(b), int(t.Scale))
	case *format.UUIDType:
		return value.AppendQuoted(dst, uuid.UUID(b).String())
	case *format.JsonType:
		if parsed, err := Parse(b); err == nil {
			return parsed.AppendJSON(dst)
		}
	case *format.StringType, *format.EnumType:
	default:
		return appendBase64(dst, b)
	}
	if !utf8.Valid(b) {
		return appendBase64(dst, b)
	}
	return value.TextBytes(b).AppendJSON(dst)
}
