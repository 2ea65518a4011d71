package sink

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"

	"sluice/shared/query/value"
)

// Fields yields the row's columns in order. Names and values borrow Data.
func (r *Row) Fields() iter.Seq2[value.Value, value.Value] { return value.RowFields(r.Data) }

// Field returns one column of the row. It is NULL if the row has no such column.
func (r *Row) Field(name string) value.Value { return value.RowField(r.Data, name) }

// JSON returns the row as a compact JSON object, which can borrow Data.
func (r *Row) JSON() []byte { return value.RowJSON(r.Data) }

// StableID returns 32 hexadecimal digits that stand for parts, the same in
// every process and release.
func StableID(parts ...string) string {
	text := make([]byte, 0, 192)
	for _, part := range parts {
		text = append(text, part...)
		text = append(text, 0)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// KeyText returns a value as the text of a key or a name. A number keeps its digits.
func KeyText(column string, v value.Value) (string, error) {
	switch v.Kind() {
	case value.Null:
		return "", fmt.Errorf("the key column %s is missing or null", column)
	case value.Record, value.Array:
		return "", fmt.Errorf("the key column %s holds %s, and a key must be text or a number", column, v.Brief())
	case value.String, value.Datetime:
		return v.AsText().Text(), nil
	}
	return string(v.AppendText(nil)), nil
}

// IndexOf finds a name as queries do, whatever its case. It is -1 if there is none.
func IndexOf(names []string, name string) int {
	for i := range names {
		if value.SameName(names[i], name) {
			return i
		}
	}
	return -1
}
