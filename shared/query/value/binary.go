package value

import (
	"encoding/binary"
	"errors"

	"sluice/shared/query/wire"
)

// MaxDepth is how deep records and arrays may nest in an event.
const MaxDepth = 512

// ErrDamaged reports bytes that [Value.Encode] did not write.
var ErrDamaged = errors.New("a stored value is damaged")

// Encode appends the form in which state keeps v, with its kind and spelling.
// The format that holds it carries the version.
func (v Value) Encode(dst []byte) []byte {
	switch {
	case v.IsNull():
		return append(dst, byte(v.tag))
	case v.isRaw() || v.Kind() == String:
		return appendSized(dst, byte(v.tag), v.bytes())
	case v.Kind() == Float:
		return binary.LittleEndian.AppendUint64(append(dst, byte(v.tag)), v.n)
	}
	dst = binary.AppendUvarint(append(dst, byte(v.tag)), v.n)
	for _, item := range v.Items() {
		dst = item.Encode(dst)
	}
	return dst
}

// Decode reads what Encode wrote at the start of b. The value borrows b. JSON
// inside it is not checked again, so the format that holds it needs a checksum.
func Decode(b []byte) (v Value, rest []byte, err error) {
	// A query can wrap an event's values in a few more levels of its own.
	if v, rest, ok := decode(b, 2*MaxDepth); ok {
		return v, rest, nil
	}
	return Value{}, nil, ErrDamaged
}

func decode(b []byte, depth int) (v Value, rest []byte, ok bool) {
	if len(b) == 0 || depth == 0 {
		return v, nil, false
	}
	t, b := tag(b[0]), b[1:]
	switch {
	case t == tag(Null):
		return v, b, true
	case t == raw:
		return RawNull(), b, true
	case t == tag(Float) && len(b) >= 8:
		return Value{n: binary.LittleEndian.Uint64(b), tag: t}, b[8:], true
	}
	n, size := binary.Uvarint(b)
	if size <= 0 {
		return v, nil, false
	}
	b = b[size:]
	switch {
	case t == tag(Bit) && n <= 1, t == tag(Bigint), t == tag(Datetime):
		return Value{n: n, tag: t}, b, true
	case n > uint64(len(b)):
		return v, nil, false
	case t == tag(Array), t == tag(Record) && n%2 == 0:
		items := make([]Value, n)
		for i := range items {
			items[i], b, ok = decode(b, depth-1)
			if !ok {
				return v, nil, false
			}
		}
		return ofValues(items, t), b, true
	}
	return ofBytes(b[:n], t), b[n:], t == tag(String) || t&raw != 0
}

// Read takes off r what [Value.Encode] wrote.
func Read(r *wire.Reader) Value {
	v, rest, err := Decode(r.Rest)
	r.Rest = rest
	if err != nil {
		r.Fail()
	}
	return v
}
