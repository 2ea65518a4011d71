package jsonfmt

import (
	"bytes"
	"errors"
	"io"

	"sluice/shared/format/codec"
	"sluice/shared/query/jsonscan"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A ChunkReader yields the events of one chunk at a time. Several can share the work of one file.
type ChunkReader struct {
	scanner jsonscan.Scanner
	slots   []value.Value
	lenient BodyDecoder // gives a second try to an event that the scanner refuses

	chunk *codec.Chunk
	text  []byte // the chunk's text, with the scanner's padding
	start int    // where the last event starts
	next  int    // where the last event ends

	// Lines are counted only when Line asks: text[:countedTo] holds lineBreaks of them.
	countedTo  int
	lineBreaks int
}

// NewChunkReader returns a reader that keeps what wanted asks for.
func NewChunkReader(wanted *shape.Shape) *ChunkReader {
	r := &ChunkReader{
		scanner: jsonscan.New(wanted),
		slots:   make([]value.Value, wanted.Width()),
		lenient: NewBodyDecoder(wanted),
	}
	r.Start(new(codec.Chunk))
	return r
}

// Start turns to a chunk, which must not change while its events are in use.
func (r *ChunkReader) Start(c *codec.Chunk) {
	r.text = r.scanner.Load(c.Text)
	c.Text = r.text[:len(c.Text)] // the chunk keeps the room for the padding
	r.chunk = c
	r.start, r.next = 0, 0
	r.countedTo, r.lineBreaks = 0, 0
}

// Next returns the slots of the next event, valid until the next call. After a
// *[codec.BadEvent] the caller may go on. At the chunk's end it returns io.EOF.
func (r *ChunkReader) Next() ([]value.Value, error) {
	i := r.next
	if r.text[i] == '\n' { // the usual separator
		i++
	}
	if r.text[i] != '{' {
		i = skipSeparators(r.chunk.Text, i)
		if i == len(r.chunk.Text) {
			return nil, io.EOF
		}
	}
	r.start = i
	if r.text[i] != '{' {
		return r.retry()
	}

	for slot := 1; slot < len(r.slots); slot++ { // for a few slots, a loop is quicker than clear
		r.slots[slot] = value.Value{}
	}
	if r.scanner.Expanded() > 0 {
		r.scanner.Release()
	}
	r.next = r.scanner.Event(i, r.slots)
	if r.next == jsonscan.Failed {
		return r.retry()
	}
	return r.noted(r.slots), nil
}

// noted gives an event's slots the notation of the chunk, which seldom has one.
func (r *ChunkReader) noted(slots []value.Value) []value.Value {
	if r.chunk.Notation != 0 {
		SetNotation(slots, r.chunk.Notation)
	}
	return slots
}

// SetNotation gives a notation to the slots of an event, and to those of the arrays that were expanded in it.
func SetNotation(slots []value.Value, n value.Notation) {
	for i, v := range slots {
		slots[i] = v.In(n)
		SetNotation(v.Items(), n)
	}
}

// retry finds the end of an event that is not strict JSON, and decodes it as a body of its own.
func (r *ChunkReader) retry() ([]value.Value, error) {
	r.next, _ = eventEnd(r.chunk.Text, r.start)
	event := bytes.TrimRight(r.chunk.Text[r.start:r.next], " \t\r\n,")
	events, err := r.lenient.Decode(event)
	if err == nil && len(events) == 1 {
		return r.noted(events[0]), nil
	}

	fault, ok := errors.AsType[*jsonscan.Error](err)
	if !ok {
		fault = &jsonscan.Error{Line: 1, Column: 1, Cause: "not valid JSON"}
	}
	// The fault is placed within the event, and must be placed within the file.
	bad := &codec.BadEvent{Line: r.Line() + fault.Line - 1, Column: fault.Column, Cause: fault.Cause, Text: event}
	if fault.Line == 1 {
		bad.Column += columnOf(r.chunk.Text, r.start)
	}
	return nil, bad
}

// Line returns the line on which the last event starts, or its number in a format with no lines.
func (r *ChunkReader) Line() int {
	r.lineBreaks += countLineBreaks(r.text[r.countedTo:r.start])
	r.countedTo = r.start
	return r.chunk.Line + r.lineBreaks
}

func countLineBreaks(text []byte) int { return bytes.Count(text, []byte("\n")) }
