package codec

import (
	"bufio"
	"io"

	"golang.org/x/text/transform"
)

// A Chunk is a run of whole events from a file, as JSON. Reuse it.
type Chunk struct {
	text []byte
	line int // on which it starts
}

// chunkSize is small enough for a chunk to stay in the processor's cache
// between reading, marking and scanning.
const chunkSize = 128 << 10

// A Splitter cuts a file of any format into chunks.
type Splitter struct {
	file    io.Reader
	options Options
	source  source
}

// A source is a Splitter for one format.
type source interface {
	// next fills a chunk that is empty, or returns an error.
	next(c *Chunk) error
}

// NewSplitter returns a splitter that has read nothing yet.
func NewSplitter(file io.Reader, o Options) *Splitter { return &Splitter{file: file, options: o} }

// Next fills c, or empties it and returns an error. After a *[BadEvent] the
// caller may go on. Any other error, such as io.EOF, is the end.
func (s *Splitter) Next(c *Chunk) (err error) {
	c.text = c.text[:0]
	if s.source == nil {
		if s.source, err = openSource(s.file, s.options); err != nil {
			return err
		}
	}
	if err = s.source.next(c); err != nil {
		c.text = c.text[:0]
	}
	return err
}

func openSource(file io.Reader, o Options) (source, error) {
	r, head := peek(file)
	if p := packingOf(head, o.Compression); p != unpacked {
		inflated, err := new(inflater).open(p, r)
		if err != nil {
			return nil, p.damaged(err)
		}
		r, head = peek(inflated)
	}
	if hasMark(head) {
		r, _ = peek(transform.NewReader(r, toUTF8()))
	}
	return &jsonSource{file: r, line: 1}, nil
}

// peek returns the first bytes of r, and a reader that still has them. An
// error comes back from the next read.
func peek(r io.Reader) (*bufio.Reader, []byte) {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(4)
	return buffered, head
}
