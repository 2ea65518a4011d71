package engine

import (
	"bytes"
	"cmp"
	"math/bits"

	"sluice/shared/query/keygroup"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A Message is a row, or a partial aggregate, on its way from one stage's shard to another's.
type Message struct {
	Time  value.Time
	Group keygroup.Group // says which shard takes it

	route int // says which operator takes it
	order order
	data  []byte
}

// Compare orders messages as a whole merge would have come to them.
func (m *Message) Compare(other *Message) int {
	if m.Time != other.Time {
		return cmp.Compare(m.Time, other.Time)
	}
	return bytes.Compare(m.order, other.order)
}

// Size is about how many bytes of input the message stands for.
func (m *Message) Size() int { return len(m.order) + len(m.data) }

// Encode appends the message.
func (m *Message) Encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, m.Time)
	dst = wire.AppendUint(dst, uint64(m.Group))
	dst = wire.AppendInt(dst, m.route)
	dst = wire.AppendField(dst, []byte(m.order))
	return wire.AppendField(dst, m.data)
}

// Decode reads what Encode wrote, and borrows it.
func (m *Message) Decode(r *wire.Reader) {
	const mostRoutes = 1 << 20
	m.Time = value.Time(r.Int())
	m.Group = keygroup.Group(r.Uint())
	m.route = r.Index(mostRoutes)
	m.order = r.Field()
	m.data = r.Field()
}

// An order places a row among those of its instant, and compares as bytes. It names the
// operator that fired, what that operator sorts its rows by, and the row's number at each stage since.
type order []byte

// withNumber appends a number of -1 or more as its length and then its bytes, the highest first.
func (o order) withNumber(n int64) order {
	unsigned := uint64(n + 1)
	length := (bits.Len64(unsigned) + 7) / 8
	o = append(o, byte(length))
	for i := length - 1; i >= 0; i-- {
		o = append(o, byte(unsigned>>(8*i)))
	}
	return o
}

func (o *order) addNumbers(numbers ...int64) {
	for _, n := range numbers {
		*o = o.withNumber(n)
	}
}

// add appends a key, which must not be the start of another key.
func (o *order) add(key []byte) *order {
	*o = append(*o, key...)
	return o
}
