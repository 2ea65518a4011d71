package format

import (
	"fmt"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A scanner checks JSON strictly (grammar, escapes, UTF-8) and keeps what its
// Shape asks for. Its methods take the index at which something starts, and
// return the index after it, or failed.
type scanner struct {
	text   []byte // padded
	stops  stops
	wanted *shape.Shape
	layouts

	slabs    map[*shape.Shape]*slab // of the expanded arrays
	elements []*slab                // the same, to go through quickly
	items    int                    // elements expanded since release
	depth    int
	spaced   bool // the event has white space between tokens
	repeated bool // the event repeats a key that is kept

	// The fault is put into words only when asked for, since a second try may mend it.
	faultAt           int
	expected, refusal string
}

// A slab holds rows of slots end to end. When it grows, the rows handed out
// before stay valid in the old array.
type slab struct {
	slots []value.Value
	width int
}

// add returns a new row, all NULL.
func (s *slab) add() []value.Value {
	s.slots = append(s.slots, make([]value.Value, s.width)...)
	return s.slots[len(s.slots)-s.width : len(s.slots) : len(s.slots)]
}

const failed = -1

func (s *scanner) fail(i int, expected string) int {
	s.faultAt, s.expected, s.refusal = i, expected, ""
	return failed
}

func (s *scanner) refuse(i int, format string, args ...any) int {
	s.faultAt, s.refusal = i, fmt.Sprintf(format, args...)
	return failed
}

func (s *scanner) fault() *BadEvent {
	text := s.text[:s.end()]
	if s.refusal != "" {
		return faultAt(text, s.faultAt, s.refusal)
	}
	return faultAt(text, s.faultAt, describe(text, s.faultAt, s.expected))
}

// load starts on a padded text.
func (s *scanner) load(padded []byte) {
	s.text, s.stops = padded, s.stops.mark(padded)
	if s.root == nil || s.unlearnt > forgetAfter {
		s.reset(s.wanted)
	}
}

func (s *scanner) end() int { return len(s.text) - padding }

// release lets the slots of expanded arrays be reused.
func (s *scanner) release() {
	s.items = 0
	for i := range s.elements {
		s.elements[i].slots = s.elements[i].slots[:0]
	}
}

// event scans the object at i into slots, which are all NULL.
func (s *scanner) event(i int, slots []value.Value) int {
	s.depth, s.spaced, s.repeated = 0, false, false
	end := s.object(i, s.root, slots)
	if end == failed {
		return failed
	}
	slots[shape.WholeSlot] = value.RawComposite(value.Record, s.text[i:end], s.spaced)
	if s.repeated || s.wanted.Root.Elements != nil {
		if err := s.wanted.Project(slots[shape.WholeSlot], slots); err != nil {
			return s.refuse(i, "%v", err)
		}
	}
	return end
}

func (s *scanner) object(i int, in *layout, slots []value.Value) int {
	s.depth++
	if s.depth > value.MaxDepth {
		return s.tooDeep(i)
	}
	for at := &in.start; ; {
		var inStep bool
		i, at, inStep = s.predicted(i, at, slots)
		if !inStep {
			at, i = s.step(i, in, at)
			if i == failed {
				return failed
			}
			s.spaced = s.spaced || at.spaced
		}
		if at.closes {
			s.depth--
			return i
		}
		var v value.Value
		v, i = s.value(i, at, slots)
		if i == failed {
			return failed
		}
		if at.slot != shape.WholeSlot {
			s.keep(&slots[at.slot], v)
			if f := at.field; f.Elements != nil && v.Kind() != value.Array {
				slots[f.ElementsSlot] = v
			}
		}
	}
}

// step reads the step at i, which is not the one that followed after last time.
func (s *scanner) step(start int, in *layout, after *step) (*step, int) {
	b, i, opening := s.text, start+1, after == &in.start
	if !opening {
		i = skipSpace(b, start)
		if b[i] == ',' {
			i = skipSpace(b, i+1)
			if b[i] != '"' {
				return nil, s.fail(i, "a name in quotes")
			}
		} else if b[i] != '}' {
			return nil, s.fail(i, "',' or '}'")
		}
	} else if i = skipSpace(b, i); b[i] != '"' && b[i] != '}' {
		return nil, s.fail(i, "a name in quotes")
	}

	var key []byte
	compact := len("}")
	if b[i] == '"' {
		end, _ := s.string(i)
		if end == failed {
			return nil, failed
		}
		key = b[i+1 : end-1]
		i = skipSpace(b, end)
		if b[i] != ':' {
			return nil, s.fail(i, "':'")
		}
		i, compact = skipSpace(b, i+1), len(key)+len(`,"":`)
	} else if i++; opening {
		compact = len("{}")
	}

	next := in.steps[string(b[start:i])]
	if next == nil {
		next = s.learn(in, b[start:i], key, i-start > compact)
	}
	after.next = next
	return next, i
}

// value scans any value, which belongs to the key of at.
func (s *scanner) value(i int, at *step, slots []value.Value) (value.Value, int) {
	b := s.text
	switch c := b[i]; c {
	case '"':
		end, hasEscapes := s.string(i)
		if end == failed {
			return value.Value{}, failed
		}
		return value.RawString(b[i+1:end-1], hasEscapes), end
	case '{':
		if at.record == nil {
			at.record = s.add(at.field)
		}
		return s.composite(value.Record, i, s.object(i, at.record, slots))
	case '[':
		return s.composite(value.Array, i, s.array(i, at, slots))
	case 'n':
		if string(b[i:i+4]) == "null" {
			return value.RawNull(), i + 4
		}
	case 't':
		if string(b[i:i+4]) == "true" {
			return value.Bool(true), i + 4
		}
	case 'f':
		if string(b[i:i+5]) == "false" {
			return value.Bool(false), i + 5
		}
	case ' ', '\t', '\r', '\n':
		return s.value(s.space(i), at, slots)
	default:
		if c-'0' < 10 || c == '-' {
			return s.number(i)
		}
	}
	return value.Value{}, s.fail(i, "a value")
}

func (s *scanner) composite(kind value.Kind, start, end int) (value.Value, int) {
	if end == failed {
		return value.Value{}, failed
	}
	return value.RawComposite(kind, s.text[start:end], s.spaced), end
}

// array scans the array that belongs to the key of at, and expands it if the Shape says so.
func (s *scanner) array(i int, at *step, slots []value.Value) int {
	s.depth++
	if s.depth > value.MaxDepth {
		return s.tooDeep(i)
	}
	if at.element == nil {
		s.prepareElements(at)
	}
	b, element, rows := s.text, at.element, at.rows
	first := 0
	if rows != nil {
		first = len(rows.slots)
	}
	for i = s.space(i + 1); b[i] != ']'; {
		if rows == nil {
			_, i = s.value(i, element, nil)
		} else {
			i = s.expand(i, element, rows)
		}
		if i == failed {
			return failed
		}
		i = s.space(i)
		if b[i] == ',' {
			i = s.space(i + 1)
			if b[i] == ']' {
				return s.fail(i, "a value")
			}
		} else if b[i] != ']' {
			return s.fail(i, "',' or ']'")
		}
	}
	if rows != nil {
		slots[at.field.ElementsSlot] = value.ArrayOf(rows.slots[first:])
	}
	s.depth--
	return i + 1
}

func (s *scanner) prepareElements(at *step) {
	if at.field == nil || at.field.Elements == nil {
		at.element = s.unreadElement()
		return
	}
	wanted := at.field.Elements
	at.element = newStep(&wanted.Root, false)
	if s.slabs[wanted] == nil {
		s.slabs[wanted] = &slab{width: wanted.Width()}
		s.elements = append(s.elements, s.slabs[wanted])
	}
	at.rows = s.slabs[wanted]
}

func (s *scanner) expand(i int, element *step, rows *slab) int {
	s.items++
	if s.items > value.MaxItems {
		return s.refuse(i, "more than %d array elements to expand", value.MaxItems)
	}
	slots := rows.add()
	v, i := s.value(i, element, slots)
	slots[shape.WholeSlot] = v
	if f := element.field; f.Elements != nil && v.Kind() != value.Array {
		slots[f.ElementsSlot] = v
	}
	return i
}

func (s *scanner) tooDeep(i int) int {
	return s.refuse(i, "records and arrays are nested more than %d deep", value.MaxDepth)
}

func (s *scanner) string(i int) (end int, hasEscapes bool) {
	text, stops := windowOn(s.text), windowOn(s.stops)
	for i = stops.nextBit(i + 1); text.byte(i) != '"'; i = stops.nextBit(i) {
		if text.byte(i) != '\\' {
			return s.fail(i, "the string's closing quote"), false
		}
		for hasEscapes = true; text.byte(i) == '\\'; {
			switch c := text.byte(i + 1); {
			case c == 'u' && isHex[text.byte(i+2)]&isHex[text.byte(i+3)]&isHex[text.byte(i+4)]&isHex[text.byte(i+5)] != 0:
				i += 6
			case isEscape[c] != 0:
				i += 2
			default:
				return s.refuse(i, `a backslash starts no valid escape; write \\ for one that is text`), false
			}
		}
	}
	return i + 1, hasEscapes
}

var isHex, isEscape = byteSet("0123456789abcdefABCDEF"), byteSet(`"\/bfnrt`)

func byteSet(members string) (set [256]byte) {
	for _, c := range []byte(members) {
		set[c] = 1
	}
	return set
}

func (s *scanner) number(start int) (value.Value, int) {
	b, i := s.text, start
	if b[i] == '-' {
		i++
	}
	end := windowOn(b).skipDigits(i)
	if b[i] == '0' && end > i+1 {
		return value.Value{}, s.refuse(i, "a number starts with 0; put it in quotes if the zero matters")
	}
	whole := end
	if end > i && b[end] == '.' {
		i = end + 1
		end = windowOn(b).skipDigits(i)
	}
	if end > i && b[end]|0x20 == 'e' {
		i = end + 1
		if b[i] == '+' || b[i] == '-' {
			i++
		}
		end = windowOn(b).skipDigits(i)
	}
	if end == i {
		return value.Value{}, s.fail(i, "a digit")
	}
	return value.RawNumber(b[start:end], end == whole), end
}

// space skips white space inside an event.
func (s *scanner) space(i int) int {
	for isSpace(s.text[i]) {
		i, s.spaced = i+1, true
	}
	return i
}

func skipSpace(b []byte, i int) int {
	for isSpace(b[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
