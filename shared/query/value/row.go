package value

import (
	"iter"
	"math"
	"unicode/utf8"

	"sluice/shared/query/wire"
)

// A Column is what a query knows of one column of its result, before any row arrives.
type Column struct {
	Name string
	Kind Kind // of every value but NULL; it is Null where only the values tell
	// IsNumber says that every value is a number, even if only the values tell which are whole.
	IsNumber bool
}

// TypedRow is the first byte of a typed row.
//
// A row of a query's result has one of two encodings, and queues store both. One is a
// compact JSON object. The other keeps each value's kind, and needs no parsing: after
// this byte come a name and a value for each column, as [Value.Encode] writes them.
// A record from JSON in place of a name stands for all of its fields.
const TypedRow = 1

// IsTypedRow reports whether a row is typed, and not JSON.
func IsTypedRow(row []byte) bool { return len(row) > 0 && row[0] == TypedRow }

// AppendToRow appends a name or a value to a typed row. The row holds what its JSON would, so that
// all outputs agree: a float that is not finite is NULL, and bytes that are not UTF-8 are U+FFFD.
func (v Value) AppendToRow(dst []byte) []byte {
	v.tag &^= notationMask
	if v.isRaw() || v.survivesJSON(maxStoredDepth) {
		return v.Encode(dst)
	}
	json := string(v.AppendJSON(nil))
	mended, _ := cut(json, 0)
	return mended.Encode(dst)
}

func (v Value) survivesJSON(levelsLeft int) bool {
	switch v.tag &^ notationMask {
	case tag(Float):
		return !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case tag(String):
		return utf8.ValidString(v.bytes())
	}
	for _, item := range v.Items() {
		if levelsLeft == 1 || !item.survivesJSON(levelsLeft-1) {
			return false
		}
	}
	return true
}

// AppendFieldsToRow appends all the fields of a Record to a typed row. Those of one from JSON stay undecoded.
func (v Value) AppendFieldsToRow(dst []byte) []byte {
	if v.isRaw() {
		return v.AppendToRow(dst)
	}
	for _, item := range v.Items() {
		dst = item.AppendToRow(dst)
	}
	return dst
}

// RowFields yields the names and values of a row in either encoding. They borrow the row.
func RowFields(row []byte) iter.Seq2[Value, Value] {
	return func(yield func(name, field Value) bool) {
		var spread Cursor
		var typed wire.Reader
		if IsTypedRow(row) {
			typed.Rest = row[1:]
		} else {
			spread = RawComposite(Record, row, false).Cursor()
		}
		for {
			name, inSpread := spread.Next()
			var field Value
			switch {
			case inSpread:
				field, _ = spread.Next()
			case !typed.More():
				return
			default:
				name = Read(&typed)
				if name.Kind() == Record {
					spread = name.Cursor()
					continue
				}
				field = Read(&typed)
			}
			if !yield(name, field) {
				return
			}
		}
	}
}

// RowField finds a column of a row as [Value.Field] does.
func RowField(row []byte, name string) (field Value) {
	for key, v := range RowFields(row) {
		if SameName(key.Text(), name) {
			field = v
		}
	}
	return field
}

// RowJSON returns a row as JSON, which is the row itself unless it is typed.
func RowJSON(row []byte) []byte {
	if !IsTypedRow(row) {
		return row
	}
	return new(RowReader).Record(row).AppendJSON(make([]byte, 0, 2*len(row)))
}

// A RowReader makes records of rows, and reuses its memory. The zero value is ready.
type RowReader struct{ pairs []Value }

// Record returns a row in either encoding as a record, which is valid until the next call.
func (r *RowReader) Record(row []byte) Value {
	r.pairs = r.pairs[:0]
	for name, field := range RowFields(row) {
		r.pairs = append(r.pairs, name, field)
	}
	return RecordOf(r.pairs)
}
