package format

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// toUTF8 drops a byte order mark, and decodes UTF-16 if the mark says so.
func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// hasMark reports whether b may start with a byte order mark. Text without
// one needs no pass through toUTF8.
func hasMark(b []byte) bool { return len(b) > 0 && b[0] >= 0xef }

// Text returns a file that a user wrote as UTF-8, whether it was saved with a
// byte order mark or as UTF-16. Any other encoding is an error.
func Text(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(toUTF8(), saved)
	if err != nil {
		return nil, err
	}
	return text, checkUTF8(text)
}

// ReadText reads a file through [Text].
func ReadText(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := Text(saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func checkUTF8(text []byte) error {
	if i := bytes.IndexByte(text, 0); i >= 0 {
		return faultAt(text, i, hasNUL)
	}
	if !vectorutf8.Valid(text) {
		return faultAt(text, bytes.IndexRune(text, utf8.RuneError), notUTF8)
	}
	return nil
}

// textFault returns the cause for which checkUTF8 refuses text, or "".
func textFault(text []byte) string {
	if bad, ok := errors.AsType[*BadEvent](checkUTF8(text)); ok {
		return bad.Cause
	}
	return ""
}
