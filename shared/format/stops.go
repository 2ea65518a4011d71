package format

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"
)

// padding is the number of zero bytes that follow a text being scanned. No
// token holds a zero, so every scan ends there with no test of the length,
// and loads of a whole word or vector stay inside the buffer.
const padding = 128

// pad returns text with zeros after it, in its own array if there is room.
func pad(text []byte) []byte { return append(text, make([]byte, padding)...) }

// stops has a bit for each byte of a text. It is set where the plain run of a
// string ends: at a quote, a backslash, a control byte or a byte that is not UTF-8.
type stops []byte

const blockSize = 64

// mark returns the stops of a padded text, reusing s.
func (s stops) mark(padded []byte) stops {
	text := padded[:len(padded)-padding]
	blocks := len(text)/blockSize + 1 // with at least one zero
	size := blocks*blockSize/8 + 8    // nextBit loads a word at any byte
	s = slices.Grow(s[:0], size)[:size]
	if ascii := markBlocks(s, padded[:blocks*blockSize]); !ascii && !vectorutf8.Valid(text) {
		s.markInvalid(text)
	}
	return s
}

// markBlocksPortable marks quotes, backslashes and control bytes, and reports
// whether the text is all ASCII.
func markBlocksPortable(s stops, text []byte) (ascii bool) {
	const ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	const gatherHighs = 0x0002040810204081
	var all uint64
	for i := 0; len(text) >= 8; i, text = i+1, text[8:] {
		w := binary.LittleEndian.Uint64(text)
		low := w & lows
		plain := (low ^ ones*'"' + lows) & (low ^ ones*'\\' + lows) & (low + ones*(0x80-' '))
		s[i] = byte((^(plain | w) & highs) * gatherHighs >> 56)
		all |= w
	}
	return all&highs == 0
}

func (s stops) markInvalid(text []byte) {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			s[i/8] |= 1 << (i % 8)
		}
		i += size
	}
}
