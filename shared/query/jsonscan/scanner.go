// Package jsonscan checks JSON text and turns it into values.
//
// It is strict about grammar, escapes and UTF-8, and knows nothing of files,
// messages or compression. [Parse] reads one value. A [Scanner] reads a stream
// of events, and keeps only the fields that a [shape.Shape] asks for.
package jsonscan

import (
	"fmt"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A Scanner reads the events in a text. It serves one goroutine, and is worth
// keeping: it reuses its memory and learns the order of the stream's keys.
//
// Its methods take the index at which something starts, and return the index
// after it, or [Failed].
type Scanner struct {
	text   []byte // with its padding
	stops  stops
	wanted *shape.Shape
	layouts

	rowsByShape map[*shape.Shape]*Rows // the elements of each expanded array
	allRows     []*Rows                // the same, in a list for Release
	expanded    int                    // the number of elements expanded since Release

	depth    int
	spaced   bool // the event has white space between tokens
	repeated bool // the event repeats a key that is kept

	// A failure is put into words only by Err, since most callers first try the text another way.
	failedAt int
	expected string // what should have stood there
	refusal  string // the whole cause, in place of expected
}

// Failed is returned in place of an index. [Scanner.Err] then says why.
const Failed = -1

// New returns a scanner that keeps what wanted asks for.
func New(wanted *shape.Shape) Scanner {
	return Scanner{wanted: wanted, rowsByShape: map[*shape.Shape]*Rows{}}
}

// Load starts on a text. It appends [Padding] zeros, in the text's own array if
// there is room, and returns the result. Values borrow those bytes.
func (s *Scanner) Load(text []byte) (padded []byte) {
	s.text = pad(text)
	s.stops = s.stops.mark(s.text)
	if s.root == nil || s.unlearnt > forgetAfter {
		s.reset(s.wanted)
	}
	return s.text
}

// end is the length of the text without its padding.
func (s *Scanner) end() int { return len(s.text) - Padding }

// Event scans the object that opens at i into slots, which must all be NULL.
func (s *Scanner) Event(i int, slots []value.Value) int {
	s.depth = 0
	s.spaced = false
	s.repeated = false
	end := s.object(i, s.root, slots)
	if end == Failed {
		return Failed
	}
	slots[shape.WholeSlot] = value.RawComposite(value.Record, s.text[i:end], s.spaced)
	// These two cases are rare, so they are left to the slow, general code.
	if s.repeated || s.wanted.Root.Elements != nil {
		if err := s.wanted.Project(slots[shape.WholeSlot], slots); err != nil {
			return s.Refuse(i, "%v", err)
		}
	}
	return end
}

// Expanded returns the number of array elements expanded since [Scanner.Release].
func (s *Scanner) Expanded() int { return s.expanded }

// Release lets the slots of expanded arrays be reused, which ends the life of the events scanned so far.
func (s *Scanner) Release() {
	s.expanded = 0
	for _, rows := range s.allRows {
		rows.Reset()
	}
}

// Expect records that something else should stand at i, and returns [Failed].
func (s *Scanner) Expect(i int, expected string) int {
	s.failedAt = i
	s.expected = expected
	s.refusal = ""
	return Failed
}

// Refuse records why the text at i is not accepted, and returns [Failed].
func (s *Scanner) Refuse(i int, format string, args ...any) int {
	s.failedAt = i
	s.refusal = fmt.Sprintf(format, args...)
	return Failed
}

// Err describes the last failure.
func (s *Scanner) Err() *Error {
	text := s.text[:s.end()]
	if s.refusal != "" {
		return errorAt(text, s.failedAt, s.refusal)
	}
	return errorAt(text, s.failedAt, describe(text, s.failedAt, s.expected))
}
