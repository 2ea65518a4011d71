package jsonscan

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"
)

// An Error is a fault at a place in a text.
type Error struct {
	Line, Column int // from 1; columns count characters
	Cause        string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// errorAt places a cause at text[i].
func errorAt(text []byte, i int, cause string) *Error {
	before := text[:min(i, len(text))]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return &Error{
		Line:   1 + bytes.Count(before, []byte("\n")),
		Column: 1 + utf8.RuneCount(before[lineStart:]),
		Cause:  cause,
	}
}

const (
	notUTF8 = "the text is not UTF-8; save it as UTF-8, or as UTF-16 with a byte order mark"
	hasNUL  = "the text holds a NUL byte; if it is UTF-16, save it with a byte order mark"
)

// CheckEncoding returns an *[Error] unless text is UTF-8 with no NUL byte, as
// JSON must be. Other text is held to the same rule, in the same words.
func CheckEncoding(text []byte) error {
	if i := bytes.IndexByte(text, 0); i >= 0 {
		return errorAt(text, i, hasNUL)
	}
	if !vectorutf8.Valid(text) {
		return errorAt(text, bytes.IndexRune(text, utf8.RuneError), notUTF8)
	}
	return nil
}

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
		found = fmt.Sprintf("%q", firstWord(text[i:]))
	}
	return fmt.Sprintf("not valid JSON: expected %s, found %s", expected, found)
}

func firstWord(text []byte) []byte {
	const longest = 20
	text = text[:min(len(text), longest)]
	afterWord := bytes.TrimLeftFunc(text, unicode.IsLetter)
	return text[:len(text)-len(afterWord)]
}
