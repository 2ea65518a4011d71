package format

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A window reads a padded text with no check of bounds, for speed.
// Every read starts at or before the first zero of the
// padding, and is shorter than the padding.
type window struct{ start unsafe.Pointer }

func windowOn(b []byte) window { return window{unsafe.Pointer(unsafe.SliceData(b))} }

func (w window) byte(i int) byte { return *(*byte)(unsafe.Add(w.start, i)) }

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
		i += 56
	}
}

// skipDigits returns the first index from i on that holds no digit.
func (w window) skipDigits(i int) int {
	const ones = 0x0101010101010101
	for ; ; i += 8 {
		digits := w.word(i) ^ ones*'0'
		if others := (digits + ones*(0x80-10) | digits) & (ones * 0x80); others != 0 {
			return i + bits.TrailingZeros64(others)>>3
		}
	}
}

// eightDigits reads a word of digits, in which a zero byte counts as a 0.
func eightDigits(w uint64) int64 {
	w = (w & 0x0f0f0f0f0f0f0f0f) * (10<<8 + 1) >> 8
	w = (w & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return int64((w & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32)
}

// The first four bytes of each literal, as word reads them.
const (
	nullWord = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	trueWord = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	falsWord = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24
)

// predicted goes through an object for as long as each step is the one that
// followed last time and each value is a plain scalar. That is most of any
// stream, and this loop calls nothing, so all that it needs stays in registers.
// It returns after a step if inStep, and otherwise after that step's value.
func (s *scanner) predicted(i int, at *step, slots []value.Value) (_ int, _ *step, inStep bool) {
	text, stops := windowOn(s.text), windowOn(s.stops)
	for {
		next := at.next
		if (text.word(i)&next.mask[0]^next.head[0])|(text.word(i+8)&next.mask[1]^next.head[1]) != 0 {
			return i, at, false
		}
		if next.unusual {
			for k := next.size - 8; k > 8; k -= 8 {
				if text.word(i+k) != windowOn(next.text).word(k) {
					return i, at, false
				}
			}
			s.spaced = s.spaced || next.spaced
			if next.leaves {
				return i + next.size, next, true
			}
		}
		i, at = i+next.size, next

		switch w := text.word(i); {
		case byte(w) == '"':
			end := stops.nextBit(i + 1)
			if text.byte(end) != '"' {
				return i, at, true
			}
			if at.slot != shape.WholeSlot {
				s.keep(&slots[at.slot], value.RawString(text.slice(i+1, end), false))
			}
			i = end + 1
		case uint32(w) == nullWord:
			i += len("null")
			if at.slot != shape.WholeSlot {
				s.keep(&slots[at.slot], value.RawNull())
			}
		case byte(w)-'0' < 10:
			end := text.skipDigits(i)
			if byte(w) == '0' && end > i+1 {
				return i, at, true
			}
			if text.byte(end) == '.' && at.slot == shape.WholeSlot && text.byte(end+1)-'0' < 10 {
				end = text.skipDigits(end + 1)
			}
			if c := text.byte(end); c == '.' || c|0x20 == 'e' {
				return i, at, true
			}
			if at.slot != shape.WholeSlot {
				if end-i > value.SmallDigits {
					return i, at, true
				}
				s.keep(&slots[at.slot], value.Int(eightDigits(w<<(-8*(end-i)&63))))
			}
			i = end
		case uint32(w) == falsWord && byte(w>>32) == 'e':
			i += len("false")
			if at.slot != shape.WholeSlot {
				s.keep(&slots[at.slot], value.Bool(false))
			}
		case uint32(w) == trueWord:
			i += len("true")
			if at.slot != shape.WholeSlot {
				s.keep(&slots[at.slot], value.Bool(true))
			}
		default:
			return i, at, true
		}
	}
}

func (s *scanner) keep(slot *value.Value, v value.Value) {
	if !slot.IsMissing() {
		s.repeated = true
	}
	*slot = v
}
