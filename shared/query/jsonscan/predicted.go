package jsonscan

import "sluice/shared/query/value"

// The first four bytes of each literal, as window.word reads them.
const (
	nullWord = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	trueWord = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	falsWord = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24
)

// predicted goes through an object for as long as each step is the one that
// followed last time and each value is a plain scalar. That is most of any
// stream. The loop is one long function whose calls are all inlined, so that
// its variables stay in registers.
//
// It returns where it stopped and the last step that it passed. If afterStep is
// true, that step's value is still to be scanned. Otherwise the next step is.
func (s *Scanner) predicted(i int, at *step, slots []value.Value) (_ int, _ *step, afterStep bool) {
	text, stops := windowOn(s.text), windowOn(s.stops)
	for {
		next := at.next
		firstDiffers := text.word(i)&next.mask[0] ^ next.head[0]
		secondDiffers := text.word(i+8)&next.mask[1] ^ next.head[1]
		if firstDiffers|secondDiffers != 0 {
			return i, at, false
		}
		if next.unusual {
			// Compare what lies past the head, from the end back.
			for k := next.size - 8; k > 8; k -= 8 {
				if text.word(i+k) != windowOn(next.text).word(k) {
					return i, at, false
				}
			}
			s.spaced = s.spaced || next.spaced
			if next.endsPrediction {
				return i + next.size, next, true
			}
		}
		i += next.size
		at = next

		switch w := text.word(i); {
		case byte(w) == '"':
			end := stops.nextBit(i + 1)
			if text.byte(end) != '"' { // an escape, or a fault
				return i, at, true
			}
			if at.slot != notKept {
				s.keep(&slots[at.slot], value.RawString(text.slice(i+1, end), false))
			}
			i = end + 1
		case uint32(w) == nullWord:
			i += len("null")
			if at.slot != notKept {
				s.keep(&slots[at.slot], value.RawNull())
			}
		case isDigit(byte(w)):
			end := text.skipDigits(i)
			if byte(w) == '0' && end > i+1 { // a leading zero is a fault
				return i, at, true
			}
			// A fraction is plain enough if the number is not kept.
			if text.byte(end) == '.' && at.slot == notKept && isDigit(text.byte(end+1)) {
				end = text.skipDigits(end + 1)
			}
			if c := text.byte(end); c == '.' || isExponentMark(c) {
				return i, at, true
			}
			if at.slot != notKept {
				digits := end - i
				if digits > value.SmallDigits {
					return i, at, true
				}
				// The shift drops the bytes after the number, and puts zeros before it.
				s.keep(&slots[at.slot], value.Int(eightDigits(w<<(-8*digits&63))))
			}
			i = end
		case uint32(w) == falsWord && byte(w>>32) == 'e':
			i += len("false")
			if at.slot != notKept {
				s.keep(&slots[at.slot], value.Bool(false))
			}
		case uint32(w) == trueWord:
			i += len("true")
			if at.slot != notKept {
				s.keep(&slots[at.slot], value.Bool(true))
			}
		default:
			return i, at, true
		}
	}
}

// keep fills a slot, and notes if the event has filled it before.
func (s *Scanner) keep(slot *value.Value, v value.Value) {
	if !slot.IsMissing() {
		s.repeated = true
	}
	*slot = v
}
