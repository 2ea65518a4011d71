package format

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// A BadEvent is input that is not an event. A Reader can carry on after one.
type BadEvent struct {
	Line, Column int // from 1; 0 where the format has none
	Cause        string
	Text         []byte // from a Reader: what it skipped, valid until its next call
}

func (e *BadEvent) Error() string {
	switch {
	case e.Line == 0:
		return e.Cause
	case e.Column == 0:
		return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// faultAt places a cause at text[i].
func faultAt(text []byte, i int, cause string) *BadEvent {
	before := text[:min(i, len(text))]
	return &BadEvent{
		Line:   1 + bytes.Count(before, newline),
		Column: 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Cause:  cause,
	}
}

var newline = []byte("\n")

const (
	notUTF8 = "the text is not UTF-8; save it as UTF-8, or as UTF-16 with a byte order mark"
	hasNUL  = "the text holds a NUL byte; if it is UTF-16, save it with a byte order mark"
)

// describe says what is at text[i] in place of what was expected.
func describe(text []byte, i int, expected string) string {
	if i >= len(text) {
		return "not valid JSON: it ends before " + expected
	}
	r, size := utf8.DecodeRune(text[i:])
	found := fmt.Sprintf("%q", r)
	switch {
	case r == 0:
		return hasNUL
	case r == utf8.RuneError && size == 1:
		return notUTF8
	case r == '\n' || r == '\r':
		found = "the end of the line"
	case unicode.IsLetter(r):
		rest := text[i:min(len(text), i+20)]
		found = fmt.Sprintf("%q", rest[:len(rest)-len(bytes.TrimLeftFunc(rest, unicode.IsLetter))])
	}
	return fmt.Sprintf("not valid JSON: expected %s, found %s", expected, found)
}
