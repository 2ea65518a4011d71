package sink

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"sluice/shared/query/value"
)

// Record returns the row's JSON as a record that borrows Data, for a sink that sends JSON.
// Its datetimes are strings. A sink that works by column uses a [Selection].
func (r *Row) Record() value.Value { return value.RawComposite(value.Record, r.Data, false) }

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
