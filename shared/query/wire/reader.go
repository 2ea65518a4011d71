package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrDamaged reports bytes that this package did not write.
var ErrDamaged = errors.New("the stored state is damaged, or belongs to another query")

// A Reader takes things off the front of Rest. After damage it gives zeros, so
// its caller need check Err only at the end. What it returns borrows its bytes.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail marks the bytes as damaged.
func (r *Reader) Fail() {
	r.Rest = nil
	r.Err = ErrDamaged
}

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.Rest) > 0 }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.Rest) == 0 {
		r.Fail()
		return 0
	}
	b := r.Rest[0]
	r.Rest = r.Rest[1:]
	return b
}

// Int reads what AppendInt wrote.
func (r *Reader) Int() int64 {
	if b := r.Rest; len(b) > 0 && b[0] < 0x80 { // most numbers are one byte
		r.Rest = b[1:]
		return int64(b[0]>>1) ^ -int64(b[0]&1) // the lowest bit is the sign
	}
	n, size := binary.Varint(r.Rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Uint reads what AppendUint wrote.
func (r *Reader) Uint() uint64 {
	if b := r.Rest; len(b) > 0 && b[0] < 0x80 { // most numbers are one byte
		r.Rest = b[1:]
		return uint64(b[0])
	}
	n, size := binary.Uvarint(r.Rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Fixed64 reads what AppendFixed64 wrote.
func (r *Reader) Fixed64() uint64 {
	if len(r.Rest) < 8 {
		r.Fail()
		return 0
	}
	n := binary.LittleEndian.Uint64(r.Rest)
	r.Rest = r.Rest[8:]
	return n
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Fixed64()) }

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Index reads what AppendInt wrote, which must be from 0 and below limit.
func (r *Reader) Index(limit int) int {
	n := r.Int()
	if n < 0 || n >= int64(limit) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Count reads how many things follow, each of at least a byte. That bounds what
// a damaged count can make its caller allocate.
func (r *Reader) Count() int { return r.Index(len(r.Rest)) }

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.take(uint64(r.Count())) }

// Field reads what AppendField wrote.
func (r *Reader) Field() []byte { return r.take(r.Uint()) }

// take returns the next n bytes, with no room to append over those that follow.
func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.Fail()
		return nil
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}
