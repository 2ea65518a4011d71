package parquetfmt

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"sluice/shared/format/table"
	"sluice/shared/query/value"
)

const (
	// Each column has a page buffer, so a wide file shares a total among them.
	maxPageBuffer  = 256 << 10
	allPageBuffers = 8 << 20

	// The library holds a row group's pages, and the bounds of each, beside the file.
	rowsPerGroup  = 128 << 10
	cellsPerGroup = 16 << 20
)

// finishedPages has small chunks, since each column of a wide file takes at least one.
var finishedPages = parquet.NewChunkBufferPool(8 << 10)

// EncodeGrid returns a Parquet file of the rows, compressed with Snappy.
func EncodeGrid(grid table.Grid) ([]byte, error) {
	var s shredder
	fields := s.plan(grid.Columns, 0, 0)

	var file bytes.Buffer
	writer := parquet.NewWriter(&file,
		parquet.NewSchema("row", groupOf(grid.Columns)),
		parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1),
		parquet.PageBufferSize(min(maxPageBuffer, allPageBuffers/len(s.leaves))),
		parquet.ColumnPageBuffers(finishedPages),
		parquet.MaxRowsPerRowGroup(int64(min(rowsPerGroup, cellsPerGroup/len(s.leaves)))),
		parquet.DataPageStatistics(false), // readers use the page index
	)
	oneRow := make([]parquet.Row, 1)
	for cells := range grid.Rows {
		for i, v := range cells {
			if err := s.shred(&fields[i], v, 0); err != nil {
				return nil, err
			}
		}
		oneRow[0] = s.takeRow(oneRow[0][:0])
		if _, err := writer.WriteRows(oneRow); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

// A shredder splits a row into the values of its leaf columns. The reader's comment explains their levels.
type shredder struct {
	leaves [][]parquet.Value
	text   []byte // holds the row's strings
}

// A field is a column with its place in the file.
type field struct {
	*table.Column
	children           []field
	firstLeaf, endLeaf int
	// A NULL in the field has the definition level ifNull, and a value at least ifPresent.
	ifNull, ifPresent int
	// repetition is the level of the second and later items of an Array or a Map.
	repetition int
}

// plan numbers the leaves of columns whose parent has these levels.
func (s *shredder) plan(columns []*table.Column, definition, repetition int) []field {
	fields := make([]field, len(columns))
	for i, c := range columns {
		f := field{Column: c, firstLeaf: len(s.leaves), ifNull: definition, ifPresent: definition + 1}
		switch c.Kind {
		case table.Struct:
			f.children = s.plan(c.Children, f.ifPresent, repetition)
		case table.Array, table.Map:
			f.repetition = repetition + 1
			f.children = s.plan(c.Children, f.ifPresent+1, f.repetition)
		default:
			s.leaves = append(s.leaves, nil)
		}
		if c.Kind == table.Map {
			f.children[0].ifPresent-- // a key is required, so it adds no level
		}
		f.endLeaf = len(s.leaves)
		fields[i] = f
	}
	return fields
}

// takeRow appends the row's values to dst. They are valid until the next row is shredded.
func (s *shredder) takeRow(dst parquet.Row) parquet.Row {
	for i, values := range s.leaves {
		dst = append(dst, values...)
		s.leaves[i] = values[:0]
	}
	s.text = s.text[:0]
	return dst
}

func (s *shredder) shred(f *field, v value.Value, repetition int) error {
	switch {
	case v.IsNull():
		s.addPlaceholders(f, repetition, f.ifNull)
		return nil
	case f.children == nil:
		return s.addLeaf(f, v, repetition)
	case f.Kind != table.Struct:
		return s.shredItems(f, v, repetition)
	}
	for i, cell := range f.Cells(v) {
		if err := s.shred(&f.children[i], cell, repetition); err != nil {
			return err
		}
	}
	return nil
}

// shredItems takes an Array's elements, or a Map's keys and values by turns.
func (s *shredder) shredItems(f *field, v value.Value, repetition int) error {
	items := v.Cursor()
	for n := 0; ; n++ {
		item, more := items.Next()
		if !more {
			if n == 0 {
				s.addPlaceholders(f, repetition, f.ifPresent)
			}
			return nil
		}
		if n >= len(f.children) {
			repetition = f.repetition
		}
		if err := s.shred(&f.children[n%len(f.children)], item, repetition); err != nil {
			return err
		}
	}
}

// addPlaceholders tells each leaf below f how far down the row has values.
func (s *shredder) addPlaceholders(f *field, repetition, definition int) {
	for leaf := f.firstLeaf; leaf < f.endLeaf; leaf++ {
		s.leaves[leaf] = append(s.leaves[leaf], parquet.NullValue().Level(repetition, definition, leaf))
	}
}

func (s *shredder) addLeaf(f *field, v value.Value, repetition int) error {
	stored, err := f.Convert(v)
	if err != nil {
		return fmt.Errorf("column %s cannot hold %s: %w", f.Name, v.Brief(), err)
	}
	leaf := f.firstLeaf
	s.leaves[leaf] = append(s.leaves[leaf], s.valueOf(f.Column, stored).Level(repetition, f.ifPresent, leaf))
	return nil
}

// valueOf takes a value from [table.Column.Convert], and agrees with leafOf.
func (s *shredder) valueOf(c *table.Column, v value.Value) parquet.Value {
	switch c.Kind {
	case table.String, table.Binary:
		return parquet.ByteArrayValue(s.bytesOf(v))
	case table.Double:
		return parquet.DoubleValue(v.Float())
	case table.Float:
		return parquet.FloatValue(float32(v.Float()))
	case table.Boolean:
		return parquet.BooleanValue(v.Bool())
	case table.Byte, table.Short, table.Integer, table.Date:
		return parquet.Int32Value(int32(v.Int()))
	case table.Decimal:
		return decimalValue(c.Precision, s.bytesOf(v))
	}
	return parquet.Int64Value(v.Int())
}

func (s *shredder) bytesOf(v value.Value) []byte {
	start := len(s.text)
	s.text = v.AppendText(s.text)
	return s.text[start:]
}

func decimalValue(precision int, unscaled []byte) parquet.Value {
	low := int64(binary.BigEndian.Uint64(unscaled[table.DecimalBytes-8:]))
	switch {
	case precision <= int32Digits:
		return parquet.Int32Value(int32(low))
	case precision <= int64Digits:
		return parquet.Int64Value(low)
	}
	return parquet.FixedLenByteArrayValue(unscaled)
}
