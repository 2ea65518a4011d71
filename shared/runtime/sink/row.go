package sink

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/fnv"

	"sluice/shared/query/value"
)

// Record returns the row's JSON as a record that borrows Data, for a sink that sends JSON.
// Its datetimes are strings. A sink that works by column uses a [Selection].
func (r *Row) Record() value.Value { return value.RawComposite(value.Record, r.Data, false) }

const (
	// StampLength is the length of every [Origin.Stamp].
	StampLength = 64
	// StampSource is the length of a stamp's first part, which names the source.
	StampSource = 16
)

// Stamp returns the origin as a keyed row stores it: hexadecimal text that, within one source, sorts by age.
// The time comes before the sequence number, because a recreated hub numbers its events from zero again.
func (o Origin) Stamp() string {
	const signBit = 1 << 63 // flipping it makes negative numbers sort first
	source := fnv.New64a()
	source.Write([]byte(o.Source))

	var raw [StampLength / 2]byte
	binary.BigEndian.PutUint64(raw[0:], source.Sum64())
	binary.BigEndian.PutUint64(raw[8:], uint64(o.Enqueued)^signBit)
	binary.BigEndian.PutUint64(raw[16:], uint64(o.Sequence)^signBit)
	binary.BigEndian.PutUint32(raw[24:], uint32(o.Part))
	binary.BigEndian.PutUint32(raw[28:], uint32(o.Index))

	var text [StampLength]byte
	hex.Encode(text[:], raw[:])
	return string(text[:])
}

// Replaces reports whether a row with the stamp incoming may take the place of
// one with the stamp stored, which is empty if Sluice did not write that row.
func Replaces(incoming, stored string) bool {
	sameSource := len(stored) == StampLength && stored[:StampSource] == incoming[:StampSource]
	// The ages of rows from different sources cannot be compared, so the later write wins.
	return !sameSource || stored <= incoming
}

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
