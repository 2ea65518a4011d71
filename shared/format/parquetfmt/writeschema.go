package parquetfmt

import (
	"slices"

	"github.com/parquet-go/parquet-go"

	"sluice/shared/format/table"
)

// A decimal of up to so many digits is stored as an integer.
const (
	int32Digits = 9
	int64Digits = 18
)

// legalName changes nothing, since Parquet takes any name but an empty one.
func legalName(name string) string { return name }

func groupOf(columns []*table.Column) parquet.Node {
	group := parquet.Group{}
	order := map[string]int{}
	for i, c := range columns {
		group[c.Name] = parquet.Optional(nodeOf(c))
		order[c.Name] = i
	}
	fields := group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return order[a.Name()] - order[b.Name()] })
	return orderedGroup{group, fields}
}

// orderedGroup keeps the schema's order of columns, which parquet.Group would sort by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func nodeOf(c *table.Column) parquet.Node {
	switch c.Kind {
	case table.Struct:
		return groupOf(c.Children)
	case table.Array:
		return parquet.List(parquet.Optional(nodeOf(c.Children[0])))
	case table.Map:
		return parquet.Map(nodeOf(c.Children[0]), parquet.Optional(nodeOf(c.Children[1])))
	}
	// Plain is the one encoding that every reader has.
	return parquet.Encoded(leafOf(c), &parquet.Plain)
}

func leafOf(c *table.Column) parquet.Node {
	switch c.Kind {
	case table.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case table.Byte:
		return parquet.Int(8)
	case table.Short:
		return parquet.Int(16)
	case table.Integer:
		return parquet.Int(32)
	case table.Long:
		return parquet.Int(64)
	case table.Float:
		return parquet.Leaf(parquet.FloatType)
	case table.Double:
		return parquet.Leaf(parquet.DoubleType)
	case table.Decimal:
		return parquet.Decimal(c.Scale, c.Precision, decimalStorage(c.Precision))
	case table.Date:
		return parquet.Date()
	case table.Timestamp, table.TimestampNTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, c.Kind == table.Timestamp)
	case table.Binary:
		return parquet.Leaf(parquet.ByteArrayType)
	}
	return parquet.String()
}

func decimalStorage(precision int) parquet.Type {
	switch {
	case precision <= int32Digits:
		return parquet.Int32Type
	case precision <= int64Digits:
		return parquet.Int64Type
	}
	return parquet.FixedLenByteArrayType(table.DecimalBytes)
}
