package format

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/hamba/avro/v2"

	"sluice/shared/query/value"
)

// appendAvro appends one Avro value as JSON, with its fields in the schema's
// order. A fault is left in r.Error.
func appendAvro(dst []byte, r *avro.Reader, schema avro.Schema, depth int) []byte {
	// Values can take no bytes, and a schema can hold itself.
	if depth > value.MaxDepth || len(dst) > value.MaxBytes {
		r.ReportError("read", fmt.Sprintf("a record is over %d MB as JSON, or is nested more than %d deep", value.MaxBytes>>20, value.MaxDepth))
	}
	if r.Error != nil {
		return dst
	}
	switch s := resolve(r, schema).(type) {
	case *avro.RecordSchema:
		dst = append(dst, '{')
		for _, f := range s.Fields() {
			dst = append(value.AppendQuoted(dst, f.Name()), ':')
			dst = append(appendAvro(dst, r, f.Type(), depth+1), ',')
		}
		return closeWith(dst, '}')
	case *avro.MapSchema:
		dst = append(dst, '{')
		for range avroItems(r) {
			dst = append(value.AppendQuoted(dst, r.ReadString()), ':')
			dst = append(appendAvro(dst, r, s.Values(), depth+1), ',')
		}
		return closeWith(dst, '}')
	case *avro.ArraySchema:
		dst = append(dst, '[')
		for range avroItems(r) {
			dst = append(appendAvro(dst, r, s.Items(), depth+1), ',')
		}
		return closeWith(dst, ']')
	case *avro.EnumSchema:
		symbol, ok := s.Symbol(int(r.ReadInt()))
		if !ok {
			r.ReportError("read", "an enum has no such symbol")
		}
		return value.AppendQuoted(dst, symbol)
	case *avro.FixedSchema:
		if s.Size() < 0 || s.Size() > value.MaxBytes {
			r.ReportError("read", "a fixed value is too large")
			return dst
		}
		b := make([]byte, s.Size())
		r.Read(b)
		return appendAvroBytes(dst, b, s.Logical())
	case *avro.PrimitiveSchema:
		return appendAvroPrimitive(dst, r, s)
	}
	return append(dst, "null"...)
}

// resolve follows references, and reads which branch of a union comes next.
func resolve(r *avro.Reader, schema avro.Schema) avro.Schema {
	switch s := schema.(type) {
	case *avro.RefSchema:
		return s.Schema()
	case *avro.UnionSchema:
		if branch := r.ReadLong(); branch >= 0 && branch < int64(len(s.Types())) {
			return resolve(r, s.Types()[branch])
		}
		r.ReportError("read", "a union has no such branch")
	}
	return schema
}

// avroItems yields before each item of an array or a map.
func avroItems(r *avro.Reader) func(func() bool) {
	return func(yield func() bool) {
		for n, _ := r.ReadBlockHeader(); n > 0 && r.Error == nil; {
			if !yield() {
				return
			}
			n--
			if n == 0 {
				n, _ = r.ReadBlockHeader()
			}
		}
	}
}

// closeWith ends a list whose items were each followed by a comma.
func closeWith(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

func appendAvroPrimitive(dst []byte, r *avro.Reader, s *avro.PrimitiveSchema) []byte {
	switch s.Type() {
	case avro.String:
		text := r.ReadBytes()
		if !utf8.Valid(text) {
			r.ReportError("read", "a string is not UTF-8")
		}
		return value.TextBytes(text).AppendJSON(dst)
	case avro.Bytes:
		return appendAvroBytes(dst, r.ReadBytes(), s.Logical())
	case avro.Boolean:
		return strconv.AppendBool(dst, r.ReadBool())
	case avro.Float:
		return appendReal(dst, float64(r.ReadFloat()), 32)
	case avro.Double:
		return appendReal(dst, r.ReadDouble(), 64)
	case avro.Int, avro.Long:
		return appendAvroInteger(dst, r.ReadLong(), s.Logical())
	default:
		return append(dst, "null"...)
	}
}

func appendAvroInteger(dst []byte, n int64, logical avro.LogicalSchema) []byte {
	if logical != nil {
		switch logical.Type() {
		case avro.Date:
			return appendDate(dst, n)
		case avro.TimestampMillis, avro.LocalTimestampMillis:
			return appendTimestamp(dst, n, 1e3)
		case avro.TimestampMicros, avro.LocalTimestampMicros:
			return appendTimestamp(dst, n, 1e6)
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendAvroBytes(dst, b []byte, logical avro.LogicalSchema) []byte {
	if decimal, ok := logical.(*avro.DecimalLogicalSchema); ok && len(b) <= longestDecimal {
		return appendDecimal(dst, signed(b), decimal.Scale())
	}
	return appendBase64(dst, b)
}

// longestDecimal, in bytes, keeps the conversion to digits quick.
const longestDecimal = 1024
