package format

import (
	"bytes"
	"io"

	"sluice/shared/query/shape"

	"golang.org/x/text/transform"
)

// A Chunk is a run of whole events from a file, as JSON. Reuse it.
type Chunk struct {
	text []byte
	line int // on which it starts
}

// chunkSize is small enough for a chunk to stay in the processor's cache
// between reading, marking and scanning.
const chunkSize = 512 << 10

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
		source, err := openSource(s.file, s.options)
		if err != nil {
			return err
		}
		s.source = source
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
		file = inflatedFile{inflated, p}
		r, head = peek(file)
	}
	if hasMark(head) {
		r, head = peek(transform.NewReader(r, toUTF8()))
	}
	if len(head) == 0 {
		return &jsonSource{file: r}, nil
	}
	format, err := formatOf(head, o.Format)
	if err != nil {
		return nil, err
	}
	if format == "" && looksLikeCSV(head) {
		format = CSV
	}
	var records records
	switch format {
	case CSV:
		records = newCSVRecords(r, findDialect(head, o.Delimiter))
	case PlainText:
		records = newTextRecords(r)
	case Parquet:
		records, err = openParquet(file, r)
	case Avro:
		records, err = openAvro(r, o)
	default:
		return &jsonSource{file: r, line: 1}, nil
	}
	return &recordSource{records: records}, err
}

// looksLikeCSV is for a file whose name does not tell, such as standard input.
func looksLikeCSV(head []byte) bool {
	for line := range bytes.Lines(head) {
		if i := skipSeparators(line, 0); i < len(line) && line[i] == '{' {
			return false
		}
	}
	return !bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) && findDialect(head, 0).agreeing > 1
}

func openAvro(r io.Reader, o Options) (records, error) {
	file := new(avroFile)
	if err := file.open(r); err != nil || !isCapture(file.schema) {
		return file, err
	}
	if o.Format == Avro { // it was said of the file; Avro bodies are known anyway
		o.Format = JSON
	}
	return &captureRecords{CaptureReader{file: file}, NewDecoder(new(shape.Shape), o)}, nil
}

// peek returns the start of r, and a reader that still has it.
func peek(r io.Reader) (io.Reader, []byte) {
	head := make([]byte, sampleSize)
	n, err := fill(r, head)
	if err != nil {
		r = failedReader{err}
	}
	return io.MultiReader(bytes.NewReader(head[:n]), r), head[:n]
}

// fill is io.ReadFull with the reader's own error, which tells the end of a
// file from the end of one that is cut short.
func fill(r io.Reader, b []byte) (filled int, err error) {
	for filled < len(b) && err == nil {
		var n int
		n, err = r.Read(b[filled:])
		filled += n
	}
	return filled, err
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
