package codec

import (
	"io"

	"sluice/shared/query/value"
)

// A Chunk is a run of whole events from a file, as JSON.
type Chunk struct {
	Text []byte
	Line int // the line of the file on which Text starts
	// Notation is how the file's strings write numbers and dates, as far as its values show.
	Notation value.Notation
}

// ChunkSize is small enough for a chunk to stay in the processor's cache
// between reading and scanning.
const ChunkSize = 512 << 10

// A Splitter cuts a file of one format into chunks.
type Splitter interface {
	// Next fills a chunk that is empty, or returns an error. After a
	// *BadEvent it can be called again. At the end it returns io.EOF.
	Next(c *Chunk) error
}

// Fill is io.ReadFull, but returns the reader's own error. That tells the end of
// a file from the end of compressed data that is cut short.
func Fill(r io.Reader, b []byte) (filled int, err error) {
	for filled < len(b) && err == nil {
		var n int
		n, err = r.Read(b[filled:])
		filled += n
	}
	return filled, err
}
