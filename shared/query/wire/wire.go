// Package wire writes and reads the varints and sized bytes that every binary
// format of Sluice is made of.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrDamaged reports bytes that this package did not write.
var ErrDamaged = errors.New("the stored state is damaged, or belongs to another query")

// AppendInt appends a number or a time.
func AppendInt[N ~int | ~int32 | ~int64](dst []byte, n N) []byte {
	return binary.AppendVarint(dst, int64(n))
}

// AppendFloat appends all the bits of f.
func AppendFloat(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// AppendBool appends one byte.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return AppendInt(dst, 1)
	}
	return AppendInt(dst, 0)
}

// AppendBytes appends b with its length.
func AppendBytes[B []byte | string](dst []byte, b B) []byte {
	return append(AppendInt(dst, len(b)), b...)
}

// AppendUint appends a number that has no sign.
func AppendUint(dst []byte, n uint64) []byte { return binary.AppendUvarint(dst, n) }

// AppendField is AppendBytes with an unsigned length. Stored formats fix which
// of the two they use.
func AppendField[B []byte | string](dst []byte, b B) []byte {
	return append(AppendUint(dst, uint64(len(b))), b...)
}

// A Reader takes things off the front of Rest. After damage it gives zeros, so
// its caller need check only at the end. What it returns borrows its bytes.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail marks the bytes as damaged.
func (r *Reader) Fail() { r.Rest, r.Err = nil, ErrDamaged }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.Rest) > 0 }

// Int reads a number.
func (r *Reader) Int() int64 {
	if b := r.Rest; len(b) > 0 && b[0] < 0x80 { // most numbers are one byte
		r.Rest = b[1:]
		return int64(b[0]>>1) ^ -int64(b[0]&1)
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

// Field reads what AppendField wrote.
func (r *Reader) Field() []byte {
	size := r.Uint()
	if size > uint64(len(r.Rest)) {
		r.Fail()
		return nil
	}
	return r.take(int(size))
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Index reads a number that is below limit.
func (r *Reader) Index(limit int) int {
	n := r.Int()
	if n < 0 || n >= int64(limit) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Count reads how many things follow, each of at least a byte.
func (r *Reader) Count() int { return r.Index(len(r.Rest)) }

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.take(r.Count()) }

func (r *Reader) take(n int) (b []byte) {
	if n > len(r.Rest) {
		r.Fail()
		return make([]byte, n)
	}
	b, r.Rest = r.Rest[:n:n], r.Rest[n:]
	return b
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))) }
