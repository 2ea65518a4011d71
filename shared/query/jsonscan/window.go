package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// A window reads a padded text with no check of bounds, for speed. That is safe
// because every read starts at or before the first zero of the padding, and is
// shorter than the padding.
type window struct{ start unsafe.Pointer }

func windowOn(b []byte) window { return window{unsafe.Pointer(unsafe.SliceData(b))} }

func (w window) at(i int) unsafe.Pointer { return unsafe.Add(w.start, i) }

func (w window) byte(i int) byte { return *(*byte)(unsafe.Add(w.start, i)) }

// word returns the eight bytes at i, with the first in the lowest bits.
func (w window) word(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(w.start, i))[:])
}

func (w window) slice(from, to int) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(w.start, from)), to-from)
}

// nextBit returns the first bit that is set at or after bit i.
func (w window) nextBit(i int) int {
	for {
		if set := w.word(i>>3) >> (i & 7); set != 0 {
			return i + bits.TrailingZeros64(set)
		}
		i += 56 // the shift may have dropped most of a byte
	}
}

// A byte times eachByte is a word of eight such bytes.
const (
	eachByte = 0x0101010101010101
	highBits = eachByte * 0x80
	lowBits  = eachByte * 0x7f
)

// skipDigits returns the first index from i on that holds no digit.
func (w window) skipDigits(i int) int {
	for ; ; i += 8 {
		// A digit becomes 0 to 9. Any other byte has its high bit set, before or after the addition.
		digits := w.word(i) ^ eachByte*'0'
		if others := (digits + eachByte*(0x80-10) | digits) & highBits; others != 0 {
			return i + bits.TrailingZeros64(others)>>3
		}
	}
}

// eightDigits returns the number that a word of digits spells. A zero byte counts
// as a 0. Each line joins neighbours: digits to pairs, pairs to fours, and the two fours.
func eightDigits(w uint64) int64 {
	w = (w & 0x0f0f0f0f0f0f0f0f) * (10<<8 + 1) >> 8
	w = (w & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return int64((w & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32)
}
