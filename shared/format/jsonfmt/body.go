package jsonfmt

import (
	"bytes"
	"errors"

	"sluice/shared/query/jsonscan"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// ErrEmpty reports a body with nothing but white space.
var ErrEmpty = errors.New("the body is empty")

// A BodyDecoder reads the events in the JSON of one message at a time.
type BodyDecoder struct {
	scanner jsonscan.Scanner
	text    []byte // a copy of the body, with the scanner's padding
	size    int
	rows    jsonscan.Rows
	events  [][]value.Value
}

// NewBodyDecoder returns a decoder that keeps what wanted asks for.
func NewBodyDecoder(wanted *shape.Shape) BodyDecoder {
	return BodyDecoder{scanner: jsonscan.New(wanted), rows: jsonscan.Rows{Width: wanted.Width()}}
}

// Decode returns the slots of each event in the body, valid until the next call.
// Its error is [ErrEmpty] or a *[jsonscan.Error].
func (d *BodyDecoder) Decode(body []byte) ([][]value.Value, error) {
	d.size = len(body)
	if d.scan(append(d.text[:0], body...)) {
		return d.events, nil
	}
	if d.scan(appendStrict(d.text[:0], body)) {
		return d.events, nil
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, ErrEmpty
	}
	return nil, d.scanner.Err()
}

// Size returns the length of the last body.
func (d *BodyDecoder) Size() int { return d.size }

// Held returns the size of the decoder's buffer, and how many rows of slots the last body took.
func (d *BodyDecoder) Held() (bytes, rows int) {
	return cap(d.text), d.scanner.Expanded() + len(d.events)
}

// scan reads objects and arrays of objects, with or without commas between them.
// It reports whether all of the body is valid.
func (d *BodyDecoder) scan(body []byte) bool {
	text := d.scanner.Load(body)
	d.text = text
	d.scanner.Release()
	d.rows.Reset()
	d.events = d.events[:0]

	inArray := false
	i := jsonscan.SkipSpace(text, 0)
	for {
		switch c := text[i]; {
		case c == '{' && len(d.events) == value.MaxItems:
			i = d.scanner.Refuse(i, "the body holds more than %d events", value.MaxItems)
		case c == '{':
			slots := d.rows.Add()
			i = d.scanner.Event(i, slots)
			d.events = append(d.events, slots)
		case c == '[' && !inArray:
			inArray = true
			i = jsonscan.SkipSpace(text, i+1)
			continue
		case c == ']' && inArray:
			inArray = false
			i++
		case c == '"' || c == '[' || '0' <= c && c <= '9':
			i = d.scanner.Refuse(i, "an event must be a JSON object, in braces")
		default:
			i = d.scanner.Expect(i, "an object")
		}
		if i == jsonscan.Failed {
			return false
		}

		i = jsonscan.SkipSpace(text, i)
		if text[i] == ',' {
			i = jsonscan.SkipSpace(text, i+1)
		}
		if i == len(body) && !inArray {
			return true
		}
	}
}
