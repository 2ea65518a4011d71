package format

import (
	"fmt"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/shared/query/jsonscan"
)

// toUTF8 drops a byte order mark, and decodes UTF-16 if the mark says so.
func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// mayHaveByteOrderMark is a quick test that spares most text a pass through toUTF8.
func mayHaveByteOrderMark(b []byte) bool { return len(b) > 0 && b[0] >= 0xef }

// Text returns a file that a user wrote as UTF-8, whether it was saved with a
// byte order mark or as UTF-16. Any other encoding is an error.
func Text(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(toUTF8(), saved)
	if err != nil {
		return nil, err
	}
	return text, jsonscan.CheckEncoding(text)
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
