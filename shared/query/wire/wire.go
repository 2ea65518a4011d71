// Package wire writes and reads the varints and sized bytes that every binary
// format of Sluice is made of.
//
// Nothing marks what comes next, so a reader must make the same calls as the
// writer did, in the same order. Write with the Append functions, and read with a [Reader].
package wire

import (
	"encoding/binary"
	"math"
)

// AppendInt appends a number or a time, as a signed varint.
func AppendInt[N ~int | ~int32 | ~int64](dst []byte, n N) []byte {
	return binary.AppendVarint(dst, int64(n))
}

// AppendUint appends an unsigned varint.
func AppendUint(dst []byte, n uint64) []byte { return binary.AppendUvarint(dst, n) }

// AppendFixed64 appends eight bytes, the lowest first.
func AppendFixed64(dst []byte, n uint64) []byte { return binary.LittleEndian.AppendUint64(dst, n) }

// AppendFloat appends all the bits of f.
func AppendFloat(dst []byte, f float64) []byte { return AppendFixed64(dst, math.Float64bits(f)) }

// AppendBool appends one byte.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return AppendInt(dst, 1)
	}
	return AppendInt(dst, 0)
}

// AppendBytes appends b after its length, which is a signed varint.
func AppendBytes[B []byte | string](dst []byte, b B) []byte {
	return append(AppendInt(dst, len(b)), b...)
}

// AppendField is [AppendBytes] with an unsigned length. Each stored format is
// bound to the one that it was first written with.
func AppendField[B []byte | string](dst []byte, b B) []byte {
	return append(AppendUint(dst, uint64(len(b))), b...)
}
