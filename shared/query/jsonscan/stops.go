package jsonscan

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"
)

// Padding is the number of zero bytes that follow a text being scanned. No
// token holds a zero, so every scan ends there with no test of the length,
// and loads of a whole word or vector stay inside the buffer.
const Padding = 128

// pad returns text with zeros after it, in its own array if there is room.
func pad(text []byte) []byte { return append(text, make([]byte, Padding)...) }

// stops has a bit for each byte of a text. It is set where the plain run of a
// string ends: at a quote, a backslash, a control byte or a byte that is not UTF-8.
type stops []byte

const blockSize = 64

// mark returns the stops of a padded text, reusing s.
func (s stops) mark(padded []byte) stops {
	text := padded[:len(padded)-Padding]
	blocks := len(text)/blockSize + 1 // the last block holds at least one zero
	size := blocks*blockSize/8 + 8    // nextBit loads a word at any byte
	s = slices.Grow(s[:0], size)[:size]
	ascii := markBlocks(s, padded[:blocks*blockSize])
	if !ascii && !vectorutf8.Valid(text) {
		s.markInvalid(text)
	}
	return s
}

// markBlocksPortable marks quotes, backslashes and control bytes, and reports
// whether the text is all ASCII.
func markBlocksPortable(s stops, text []byte) (ascii bool) {
	// A multiplication by this moves the high bit of each byte into the word's top byte.
	const gatherHighBits = 0x0002040810204081
	var all uint64
	for i := 0; len(text) >= 8; i++ {
		w := binary.LittleEndian.Uint64(text)
		text = text[8:]
		all |= w

		// Each sum carries into a byte's high bit if the byte passes the test.
		low := w & lowBits
		notQuote := (low ^ eachByte*'"') + lowBits
		notBackslash := (low ^ eachByte*'\\') + lowBits
		notControl := low + eachByte*(0x80-' ')
		plain := notQuote&notBackslash&notControl | w // a byte above ASCII is plain too
		s[i] = byte((^plain & highBits) * gatherHighBits >> 56)
	}
	return all&highBits == 0
}

// markInvalid marks each byte that is not UTF-8.
func (s stops) markInvalid(text []byte) {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			s[i/8] |= 1 << (i % 8)
		}
		i += size
	}
}
