package format

import (
	"bytes"
	"errors"
	"io"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A Reader yields the events of a file, in bounded memory.
type Reader struct {
	splitter *Splitter
	chunk    Chunk
	*ChunkReader
}

// NewReader returns a reader that keeps what shape asks for.
func NewReader(r io.Reader, wanted *shape.Shape, o Options) *Reader {
	return &Reader{splitter: NewSplitter(r, o), ChunkReader: NewChunkReader(wanted)}
}

// Next returns the slots of the next event, valid until the next call. After
// a *[BadEvent] the caller may go on. Any other error, such as io.EOF, is the end.
func (r *Reader) Next() ([]value.Value, error) {
	for {
		slots, err := r.ChunkReader.Next()
		if err == nil || !errors.Is(err, io.EOF) {
			return slots, err
		}
		err = r.splitter.Next(&r.chunk)
		r.Start(&r.chunk)
		if err != nil {
			return nil, err
		}
	}
}

// A ChunkReader yields the events of one [Chunk] at a time. Several can share
// the work of one file.
type ChunkReader struct {
	scanner
	slots   []value.Value
	relaxed *Decoder // for the events that the scanner refuses
	chunk   *Chunk
	start   int // of the last event
	next    int
	// Lines are counted only when asked for: counted bytes held this many.
	counted, lines int
}

// NewChunkReader returns a reader that keeps what shape asks for.
func NewChunkReader(wanted *shape.Shape) *ChunkReader {
	r := &ChunkReader{
		scanner: scanner{wanted: wanted, slabs: map[*shape.Shape]*slab{}},
		slots:   make([]value.Value, wanted.Width()),
		relaxed: NewDecoder(wanted, Options{}),
	}
	r.Start(new(Chunk))
	return r
}

// Start turns to a chunk, which must not change while its events are in use.
func (r *ChunkReader) Start(c *Chunk) {
	padded := pad(c.text)
	c.text = padded[:len(c.text)]
	r.load(padded)
	r.chunk, r.start, r.next, r.counted, r.lines = c, 0, 0, 0, 0
}

// Next is as [Reader.Next], with io.EOF at the end of the chunk.
func (r *ChunkReader) Next() ([]value.Value, error) {
	i := r.next
	if r.text[i] == '\n' {
		i++
	}
	if r.text[i] != '{' {
		i = skipSeparators(r.chunk.text, i)
		if i == r.end() {
			return nil, io.EOF
		}
	}
	r.start = i
	if r.text[i] == '{' {
		for slot := 1; slot < len(r.slots); slot++ { // for a few slots, quicker than clear
			r.slots[slot] = value.Value{}
		}
		if r.items > 0 {
			r.release()
		}
		r.next = r.event(i, r.slots)
		if r.next != failed {
			return r.slots, nil
		}
	}
	return r.recover()
}

// recover takes the event that the scanner refused as a body of its own.
func (r *ChunkReader) recover() ([]value.Value, error) {
	text := r.chunk.text
	r.next, _ = extent(text, r.start)
	skipped := bytes.TrimRight(text[r.start:r.next], " \t\r\n,")
	events, err := r.relaxed.decodeJSON(skipped)
	if err == nil && len(events) == 1 {
		return events[0], nil
	}
	bad, ok := errors.AsType[*BadEvent](err)
	if !ok {
		bad = &BadEvent{Line: 1, Column: 1, Cause: "not valid JSON"}
	}
	if bad.Line == 1 {
		bad.Column += columnOf(text, r.start)
	}
	bad.Line, bad.Text = bad.Line+r.Line()-1, skipped
	return nil, bad
}

// Line returns the line on which the last event starts, or its number in a
// format with no lines.
func (r *ChunkReader) Line() int {
	r.lines += bytes.Count(r.text[r.counted:r.start], newline)
	r.counted = r.start
	return r.chunk.line + r.lines
}
