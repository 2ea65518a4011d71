package format

import (
	"unicode/utf8"

	"sluice/shared/query/shape"
)

// Readable returns the events of a packed or binary body as JSON lines, and any
// other body as it is.
func (d *Decoder) Readable(body []byte) []byte {
	if utf8.Valid(body) {
		return body
	}
	events, err := d.Decode(body)
	if err != nil || len(events) == 0 {
		return body
	}
	var text []byte
	for _, slots := range events {
		text = append(slots[shape.WholeSlot].AppendJSON(text), '\n')
	}
	return text[:len(text)-1]
}
