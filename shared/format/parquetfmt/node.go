package parquetfmt

import (
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"sluice/shared/format/internal/typed"
	"sluice/shared/query/jsonscan"
	"sluice/shared/query/value"
)

// A node is a column or a group of columns in the tree of a file's schema.
type node struct {
	*parquet.Column
	children []*node
	logical  format.LogicalTypeValue

	// The leaf columns at or below the node are those from firstLeaf up to endLeaf.
	firstLeaf, endLeaf int
	// A value in the node has at least this definition level, and continues it at this repetition level.
	definitionLevel, repetitionLevel int
}

// addChildren builds the tree below a node whose first leaf and levels are set.
func (n *node) addChildren() {
	if logical := n.Type().LogicalType(); logical != nil {
		n.logical = logical.Value
	}
	n.endLeaf = n.firstLeaf
	if n.Leaf() {
		n.endLeaf++
	}
	for _, column := range n.Columns() {
		child := &node{
			Column:          column,
			firstLeaf:       n.endLeaf,
			definitionLevel: n.definitionLevel,
			repetitionLevel: n.repetitionLevel,
		}
		if !column.Required() {
			child.definitionLevel++
		}
		if column.Repeated() {
			child.repetitionLevel++
		}
		child.addChildren()
		n.children = append(n.children, child)
		n.endLeaf = child.endLeaf
	}
}

// appendLeaf appends a value of the node's column as JSON.
func (n *node) appendLeaf(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32:
		return n.appendInteger(dst, int64(v.Int32()), uint64(v.Uint32()))
	case parquet.Int64:
		return n.appendInteger(dst, v.Int64(), v.Uint64())
	case parquet.Int96:
		return typed.AppendTime(dst, sparkTimestamp(v.Int96()))
	case parquet.Float:
		return typed.AppendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return typed.AppendFloat(dst, v.Double(), 64)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return n.appendBytes(dst, v.ByteArray())
	}
	return append(dst, "null"...)
}

// sparkTimestamp reads an INT96: the nanoseconds into a day, and then its Julian number.
func sparkTimestamp(words [3]uint32) time.Time {
	const julianDayOf1970 = 2440588
	nanoseconds := int64(words[1])<<32 | int64(words[0])
	unixDay := int64(words[2]) - julianDayOf1970
	return time.Unix(unixDay*typed.SecondsPerDay, nanoseconds)
}

// appendInteger takes both readings of an integer's bits. The column's type chooses one.
func (n *node) appendInteger(dst []byte, signed int64, unsigned uint64) []byte {
	switch t := n.logical.(type) {
	case *format.DateType:
		return typed.AppendDate(dst, signed)
	case *format.DecimalType:
		return typed.AppendDecimal(dst, big.NewInt(signed), int(t.Scale))
	case *format.TimestampType:
		return typed.AppendTimestamp(dst, signed, t.Unit.Value.Duration())
	case *format.IntType:
		if !t.IsSigned {
			return strconv.AppendUint(dst, unsigned, 10)
		}
	}
	return strconv.AppendInt(dst, signed, 10)
}

func (n *node) appendBytes(dst, b []byte) []byte {
	switch t := n.logical.(type) {
	case *format.DecimalType:
		return typed.AppendDecimal(dst, typed.SignedInteger(b), int(t.Scale))
	case *format.UUIDType:
		return value.AppendQuoted(dst, uuid.UUID(b).String())
	case *format.JsonType:
		parsed, err := jsonscan.Parse(b)
		if err != nil {
			return appendText(dst, b)
		}
		return parsed.AppendJSON(dst)
	case *format.StringType, *format.EnumType:
		return appendText(dst, b)
	}
	return typed.AppendBytes(dst, b)
}

// appendText writes text that is not UTF-8 as bytes, so that none of it is lost.
func appendText(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		return typed.AppendBytes(dst, text)
	}
	return value.TextBytes(text).AppendJSON(dst)
}
