package format

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tailscale/hujson"

	"sluice/shared/query/value"
)

// hujson recurses without limit, so it is not given more brackets than this.
const maxCommentedBrackets = 100_000

// ReadSettings reads a JSON file of Microsoft's tools, which allow comments.
// An error never quotes the file, since it can hold secrets.
func ReadSettings(path string) (value.Value, error) {
	text, err := ReadText(path)
	if err != nil {
		return value.Value{}, err
	}
	v, err := Parse(text)
	if err != nil && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < maxCommentedBrackets {
		if standard, looser := hujson.Standardize(text); looser == nil {
			v, err = Parse(standard)
		}
	}
	if bad, ok := errors.AsType[*BadEvent](err); ok {
		return value.Value{}, fmt.Errorf("%s:%d:%d: this is not valid JSON", path, bad.Line, bad.Column)
	} else if err != nil {
		return value.Value{}, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}
