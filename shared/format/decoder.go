package format

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A Decoder turns bodies into events. It serves one goroutine, and is worth
// keeping: it reuses its memory and learns the order of the stream's keys.
type Decoder struct {
	scanner
	options   Options
	inflater  *inflater
	avro      *avroFile
	converted []byte // a body of another format, as JSON
	body      []byte // a padded copy of the JSON
	rows      slab
	events    [][]value.Value
}

// NewDecoder returns a decoder that keeps what shape asks for.
func NewDecoder(wanted *shape.Shape, o Options) *Decoder {
	return &Decoder{
		scanner: scanner{wanted: wanted, slabs: map[*shape.Shape]*slab{}},
		options: o,
		rows:    slab{width: wanted.Width()},
	}
}

var errEmpty = errors.New("the body is empty")

// Decode checks a whole body, and returns the slots of each event in it. They
// are valid until the next call. A bad body gives an error and no events.
func (d *Decoder) Decode(body []byte) ([][]value.Value, error) {
	if len(body) > value.MaxBytes {
		return nil, fmt.Errorf("the body is over %d MB", value.MaxBytes>>20)
	}
	if d.swollen() {
		*d = *NewDecoder(d.wanted, d.options)
	}
	if len(body) > 0 && body[0] == '{' && (d.options.Format == "" || d.options.Format == JSON) {
		if events, err := d.decodeJSON(body); err == nil {
			return events, nil
		}
	}
	p := packingOf(body, d.options.Compression)
	events, err := d.decodePacked(p, body)
	if err != nil && (p == flatePacked || p == unpacked && !utf8.Valid(body)) {
		// Nothing marks bare deflate, so the other reading may be the right one.
		other := flatePacked
		if p == flatePacked {
			other = unpacked
		}
		if events, otherErr := d.decodePacked(other, body); otherErr == nil {
			return events, nil
		}
	}
	return events, err
}

// swollen reports whether a rare body has left the decoder holding much memory.
func (d *Decoder) swollen() bool {
	const most = 4 << 20
	return cap(d.body)+cap(d.converted) > most || d.items+len(d.events) > value.MaxItems/4 || d.inflater != nil && d.inflater.out.Cap() > most
}

func (d *Decoder) decodePacked(p packing, body []byte) (_ [][]value.Value, err error) {
	if p != unpacked {
		if d.inflater == nil {
			d.inflater = new(inflater)
		}
		var unread int
		body, unread, err = d.inflater.inflate(p, body)
		if err != nil {
			return nil, err
		} else if unread > 0 {
			return nil, p.damaged(fmt.Errorf("%d bytes follow its end", unread))
		}
	}
	if hasMark(body) {
		body, _, err = transform.Bytes(toUTF8(), body)
		if err != nil {
			return nil, err
		}
	}
	if len(body) == 0 {
		return nil, errEmpty
	}
	if format, err := formatOf(body, d.options.Format); err != nil {
		return nil, err
	} else if format != "" && format != JSON {
		d.converted, err = d.appendAsJSON(d.converted[:0], format, body)
		if err != nil {
			return nil, err
		}
		body = d.converted
	}
	return d.decodeJSON(body)
}

func (d *Decoder) appendAsJSON(dst []byte, format Format, body []byte) ([]byte, error) {
	switch format {
	case PlainText:
		return appendTextEvent(dst, body), checkUTF8(body)
	case CSV:
		dst, err := appendAll(dst, newCSVRecords(bytes.NewReader(body), findDialect(body, d.options.Delimiter)))
		if err == nil && len(dst) == len("[]") {
			// More likely than a header alone is a row without one, which must not vanish.
			err = errors.New("the body has no rows below its header; each CSV body must start with the column names")
		}
		return dst, err
	case Avro:
		if d.avro == nil {
			d.avro = new(avroFile)
		}
		if err := d.avro.open(bytes.NewReader(body)); err != nil {
			return dst, err
		}
		return appendAll(dst, d.avro)
	default:
		return dst, errors.New("a Parquet file cannot be a message's body")
	}
}

func (d *Decoder) decodeJSON(text []byte) ([][]value.Value, error) {
	d.body = pad(append(d.body[:0], text...))
	if d.scanBody() {
		return d.events, nil
	}
	d.body = pad(relax(d.body[:0], text))
	if d.scanBody() {
		return d.events, nil
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errEmpty
	}
	return nil, d.fault()
}

// scanBody reads objects and arrays of objects, with or without commas between them.
func (d *Decoder) scanBody() bool {
	d.load(d.body)
	d.release()
	d.rows.slots, d.events = d.rows.slots[:0], d.events[:0]
	b, inArray := d.text, false
	for i := skipSpace(b, 0); ; {
		switch c := b[i]; {
		case c == '{' && len(d.events) == value.MaxItems:
			i = d.refuse(i, "the body holds more than %d events", value.MaxItems)
		case c == '{':
			slots := d.rows.add()
			i, d.events = d.event(i, slots), append(d.events, slots)
		case c == '[' && !inArray:
			i, inArray = skipSpace(b, i+1), true
			continue
		case c == ']' && inArray:
			i, inArray = i+1, false
		default:
			i = d.notAnEvent(i)
		}
		if i == failed {
			return false
		}
		i = skipSpace(b, i)
		if b[i] == ',' {
			i = skipSpace(b, i+1)
		}
		if i == d.end() && !inArray {
			return true
		}
	}
}

func (s *scanner) notAnEvent(i int) int {
	if c := s.text[i]; c == '"' || c == '[' || c-'0' < 10 {
		return s.refuse(i, "an event must be a JSON object, in braces")
	}
	return s.fail(i, "an object")
}

// Parse checks one JSON value of any kind, and returns it in memory of its own.
func Parse(text []byte) (value.Value, error) {
	s := parsers.Get().(*scanner)
	defer parsers.Put(s)
	s.load(pad(append(s.text[:0], text...)))
	s.depth, s.spaced = 0, false
	v, i := s.value(0, &s.root.start, nil)
	if i != failed {
		i = skipSpace(s.text, i)
		if i == s.end() {
			return v.Clone(), nil
		}
		s.fail(i, "nothing more")
	}
	return value.Value{}, s.fault()
}

var parsers = sync.Pool{New: func() any { return &scanner{wanted: new(shape.Shape)} }}
