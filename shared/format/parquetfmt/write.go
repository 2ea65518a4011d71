package parquetfmt

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go"

	"sluice/shared/format/table"
	"sluice/shared/query/value"
)

// Each column has a page buffer, so a wide file shares a total among them.
const (
	maxPageBuffer  = 256 << 10
	allPageBuffers = 8 << 20
)

// The definition levels of an optional column in a flat row.
const (
	absent  = 0
	present = 1
)

// EncodeGrid returns a Parquet file of the rows, compressed with Snappy.
func EncodeGrid(grid table.Grid) ([]byte, error) {
	var file bytes.Buffer
	writer := parquet.NewWriter(&file,
		schemaOf(grid.Columns),
		parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1),
		parquet.PageBufferSize(min(maxPageBuffer, allPageBuffers/len(grid.Columns))),
	)
	row := make(parquet.Row, len(grid.Columns))
	oneRow := []parquet.Row{row}
	for cells := range grid.Rows {
		for i, v := range cells {
			if v.IsNull() {
				row[i] = parquet.NullValue().Level(0, absent, i)
			} else {
				row[i] = valueOf(grid.Columns[i].Kind, v).Level(0, present, i)
			}
		}
		if _, err := writer.WriteRows(oneRow); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func valueOf(kind table.Kind, v value.Value) parquet.Value {
	switch kind {
	case table.Boolean:
		return parquet.BooleanValue(v.Bool())
	case table.Long:
		return parquet.Int64Value(v.Int())
	case table.Double:
		return parquet.DoubleValue(v.Float())
	case table.Timestamp:
		return parquet.Int64Value(table.Microseconds(v))
	}
	return parquet.ByteArrayValue([]byte(v.AsText().Text()))
}

func typeOf(kind table.Kind) parquet.Node {
	switch kind {
	case table.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case table.Long:
		return parquet.Int(64)
	case table.Double:
		return parquet.Leaf(parquet.DoubleType)
	case table.Timestamp:
		return parquet.Timestamp(parquet.Microsecond)
	}
	return parquet.String()
}

func schemaOf(columns []table.Column) *parquet.Schema {
	group := parquet.Group{}
	order := map[string]int{}
	for i, name := range table.LegalNames(columns, legalName) {
		// Plain is the one encoding that every reader has.
		group[name] = parquet.Optional(parquet.Encoded(typeOf(columns[i].Kind), &parquet.Plain))
		order[name] = i
	}
	fields := group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return order[a.Name()] - order[b.Name()] })
	return parquet.NewSchema("row", orderedGroup{group, fields})
}

func legalName(name string) string { return cmp.Or(name, "_") }

// orderedGroup keeps the query's order of columns, which parquet.Group would sort by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }
