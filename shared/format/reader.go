package format

import (
	"errors"
	"io"

	"sluice/shared/format/codec"
	"sluice/shared/format/jsonfmt"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A BadEvent is input that is not an event. A [Reader] can carry on after one.
type BadEvent = codec.BadEvent

// A Reader yields the events of a file, in bounded memory. It is a [Splitter]
// and a [ChunkReader] in one goroutine.
type Reader struct {
	splitter *Splitter
	chunk    Chunk
	events   *ChunkReader
}

// NewReader returns a reader that keeps what wanted asks for.
func NewReader(r io.Reader, wanted *shape.Shape, o Options) *Reader {
	return &Reader{splitter: NewSplitter(r, o), events: NewChunkReader(wanted)}
}

// Next returns the slots of the next event, valid until the next call. After
// a *[BadEvent] the caller may go on. Any other error, such as io.EOF, is the end.
func (r *Reader) Next() ([]value.Value, error) {
	for {
		slots, err := r.events.Next()
		if err == nil || !errors.Is(err, io.EOF) {
			return slots, err
		}
		err = r.splitter.Next(&r.chunk)
		r.events.Start(&r.chunk)
		if err != nil {
			return nil, err
		}
	}
}

// Line returns the line on which the last event starts, or its number in a format with no lines.
func (r *Reader) Line() int { return r.events.Line() }

// A ChunkReader yields the events of one [Chunk] at a time. Several can share the work of one file.
type ChunkReader = jsonfmt.ChunkReader

// NewChunkReader returns a reader that keeps what wanted asks for.
func NewChunkReader(wanted *shape.Shape) *ChunkReader { return jsonfmt.NewChunkReader(wanted) }
