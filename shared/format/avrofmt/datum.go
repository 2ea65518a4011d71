package avrofmt

import (
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/iskorotkov/avro/v2"

	"sluice/shared/format/internal/typed"
	"sluice/shared/query/value"
)

var overLimit = fmt.Sprintf("a record is over %d MB as JSON, or is nested more than %d deep",
	value.MaxBytes>>20, value.MaxDepth)

// appendDatum reads one Avro value and appends it as JSON, with its fields in
// the schema's order. A fault is left in r.Error.
func appendDatum(dst []byte, r *avro.Reader, schema avro.Schema, depth int) []byte {
	// The input's size bounds neither of these: a null takes no bytes, and a record can hold itself.
	if depth > value.MaxDepth || len(dst) > value.MaxBytes {
		r.ReportError("read", overLimit)
	}
	if r.Error != nil {
		return dst
	}
	switch s := resolve(r, schema).(type) {
	case *avro.RecordSchema:
		dst = append(dst, '{')
		for _, field := range s.Fields() {
			dst = appendFieldKey(dst, field)
			dst = appendDatum(dst, r, field.Type(), depth+1)
			dst = append(dst, ',')
		}
		return typed.Close(dst, '}')
	case *avro.MapSchema:
		dst = append(dst, '{')
		for range items(r) {
			dst = typed.AppendKey(dst, r.ReadString())
			dst = appendDatum(dst, r, s.Values(), depth+1)
			dst = append(dst, ',')
		}
		return typed.Close(dst, '}')
	case *avro.ArraySchema:
		dst = append(dst, '[')
		for range items(r) {
			dst = appendDatum(dst, r, s.Items(), depth+1)
			dst = append(dst, ',')
		}
		return typed.Close(dst, ']')
	case *avro.EnumSchema:
		symbol, ok := s.Symbol(int(r.ReadInt()))
		if !ok {
			r.ReportError("read", "an enum has no such symbol")
		}
		return value.AppendQuoted(dst, symbol)
	case *avro.FixedSchema:
		if !withinLimit(int64(s.Size())) {
			r.ReportError("read", "a fixed value is too large")
			return dst
		}
		fixed := make([]byte, s.Size())
		r.Read(fixed)
		return appendBytes(dst, fixed, s.Logical())
	case *avro.PrimitiveSchema:
		return appendPrimitive(dst, r, s)
	}
	return append(dst, "null"...)
}

// appendFieldKey need not escape the name, since a schema allows only letters, digits and _ in it.
func appendFieldKey(dst []byte, field *avro.Field) []byte {
	dst = append(dst, '"')
	dst = append(dst, field.Name()...)
	return append(dst, '"', ':')
}

// resolve returns the schema of the next value. It follows references, and reads a union's choice of branch.
func resolve(r *avro.Reader, schema avro.Schema) avro.Schema {
	switch s := schema.(type) {
	case *avro.RefSchema:
		return s.Schema()
	case *avro.UnionSchema:
		branches := s.Types()
		chosen := r.ReadLong()
		if chosen >= 0 && chosen < int64(len(branches)) {
			return resolve(r, branches[chosen])
		}
		r.ReportError("read", "a union has no such branch")
	}
	return schema
}

// items yields once before each item of an array or a map. Items come in
// counted blocks, and an empty block ends them.
func items(r *avro.Reader) func(yield func() bool) {
	return func(yield func() bool) {
		left, _ := r.ReadBlockHeader()
		for left > 0 && r.Error == nil {
			if !yield() {
				return
			}
			left--
			if left == 0 {
				left, _ = r.ReadBlockHeader()
			}
		}
	}
}

func appendPrimitive(dst []byte, r *avro.Reader, s *avro.PrimitiveSchema) []byte {
	switch s.Type() {
	case avro.String:
		text := r.ReadBytes()
		if !utf8.Valid(text) {
			r.ReportError("read", "a string is not UTF-8")
		}
		return value.TextBytes(text).AppendJSON(dst)
	case avro.Bytes:
		return appendBytes(dst, r.ReadBytes(), s.Logical())
	case avro.Boolean:
		return strconv.AppendBool(dst, r.ReadBool())
	case avro.Float:
		return typed.AppendFloat(dst, float64(r.ReadFloat()), 32)
	case avro.Double:
		return typed.AppendFloat(dst, r.ReadDouble(), 64)
	case avro.Int, avro.Long:
		return appendInteger(dst, r.ReadLong(), s.Logical())
	default:
		return append(dst, "null"...)
	}
}

func appendInteger(dst []byte, n int64, logical avro.LogicalSchema) []byte {
	if logical != nil {
		switch logical.Type() {
		case avro.Date:
			return typed.AppendDate(dst, n)
		case avro.TimestampMillis, avro.LocalTimestampMillis:
			return typed.AppendTimestamp(dst, n, time.Millisecond)
		case avro.TimestampMicros, avro.LocalTimestampMicros:
			return typed.AppendTimestamp(dst, n, time.Microsecond)
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

// maxDecimalBytes keeps the conversion to digits quick. A longer decimal is read as bytes.
const maxDecimalBytes = 1024

func appendBytes(dst, b []byte, logical avro.LogicalSchema) []byte {
	decimal, isDecimal := logical.(*avro.DecimalLogicalSchema)
	if isDecimal && len(b) <= maxDecimalBytes {
		return typed.AppendDecimal(dst, typed.SignedInteger(b), decimal.Scale())
	}
	return typed.AppendBytes(dst, b)
}
