package files

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// orderedGroup keeps the query's order of columns, which parquet.Group would sort.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetSchema(columns []column) *parquet.Schema {
	group, order := parquet.Group{}, map[string]int{}
	for i, name := range legalNames(columns, func(name string) string { return cmp.Or(name, "_") }) {
		node := parquet.String()
		switch columns[i].kind {
		case kindBoolean:
			node = parquet.Leaf(parquet.BooleanType)
		case kindLong:
			node = parquet.Int(64)
		case kindDouble:
			node = parquet.Leaf(parquet.DoubleType)
		case kindTimestamp:
			node = parquet.Timestamp(parquet.Microsecond)
		}
		// Plain is the one encoding that every reader has.
		group[name], order[name] = parquet.Optional(parquet.Encoded(node, &parquet.Plain)), i
	}
	fields := group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return order[a.Name()] - order[b.Name()] })
	return parquet.NewSchema("row", orderedGroup{group, fields})
}

func encodeParquet(_ *Config, s *sheet) ([]byte, error) { return writeParquet(s.grid()) }

func writeParquet(g grid) ([]byte, error) {
	var file bytes.Buffer
	// Each column has a page buffer, so a wide file gets small ones.
	writer := parquet.NewWriter(&file, parquetSchema(g.columns), parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1), parquet.PageBufferSize(min(256<<10, 8<<20/len(g.columns))))
	rows := []parquet.Row{make(parquet.Row, len(g.columns))}
	for cells := range g.each {
		for i, v := range cells {
			rows[0][i] = parquet.NullValue().Level(0, 0, i)
			if !v.IsNull() {
				rows[0][i] = parquetValue(g.columns[i].kind, v).Level(0, 1, i)
			}
		}
		if _, err := writer.WriteRows(rows); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func parquetValue(k kind, v value.Value) parquet.Value {
	switch k {
	case kindBoolean:
		return parquet.BooleanValue(v.Bool())
	case kindLong:
		return parquet.Int64Value(v.Int())
	case kindDouble:
		return parquet.DoubleValue(v.Float())
	case kindTimestamp:
		return parquet.Int64Value(microseconds(v))
	}
	return parquet.ByteArrayValue([]byte(sink.AsText(v).Text()))
}
