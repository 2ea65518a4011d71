package handlers

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/segmentio/asm/base64"

	"sluice/shared/runtime/stream"
)

const (
	spillBuffer = 256 << 10
	// itemQuote stands on both sides of a body, since the list is JSON inside a string.
	itemQuote = `\"`
)

// bodiesStart matches a request up to its first body, as the host writes it.
var bodiesStart = regexp.MustCompile(`^\s*\{\s*"Data"\s*:\s*\{\s*"` + bindingName + `"\s*:\s*"\[`)

// A spill is a request whose bodies wait in a temporary file. They cannot be
// delivered as they come, because the host sends their positions after them.
//
// What is left of the request is held in memory, and read as any other request is.
// So are bodies that are not spelt in the host's way.
type spill struct {
	batch *stream.Batch // its first events have no bodies
	file  *os.File
	ends  []int // of those events' bodies, in the file

	bodies []byte // reused from run to run
}

func newSpill(request io.Reader, withMetadata bool) (*spill, error) {
	file, err := os.CreateTemp("", "sluice-batch-")
	if err != nil {
		return nil, fmt.Errorf("a large batch needs a temporary file: %w", err)
	}
	// A process that is killed then leaves nothing behind. Windows refuses, and close tries again.
	_ = os.Remove(file.Name())

	s := &spill{file: file}
	if err := s.read(request, withMetadata); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *spill) close() {
	s.file.Close()
	_ = os.Remove(s.file.Name()) // it is mostly gone already
}

func (s *spill) read(request io.Reader, withMetadata bool) error {
	in := bufio.NewReaderSize(request, spillBuffer)
	out := bufio.NewWriterSize(s.file, spillBuffer)
	var rest bytes.Buffer
	err := s.divertBodies(in, out, &rest)
	if err == nil || errors.Is(err, io.EOF) {
		_, err = rest.ReadFrom(in)
	}
	if err := cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("copy the request to a temporary file: %w", err)
	}

	s.batch, err = new(Envelope).Decode(rest.Bytes(), withMetadata)
	if err == nil && len(s.batch.Events) < len(s.ends) {
		return fmt.Errorf("the request has Data.%s twice", bindingName)
	}
	return err
}

// divertBodies decodes the bodies at the start of in to out. All else that it reads
// goes to rest, with an empty body in place of each.
func (s *spill) divertBodies(in *bufio.Reader, out io.Writer, rest *bytes.Buffer) error {
	head, err := in.Peek(256)
	if err != nil {
		return err
	}
	start := bodiesStart.Find(head)
	if start == nil || !take(in, string(start), rest) {
		return nil
	}

	var text, body []byte
	written := 0
	for more := true; more && take(in, itemQuote, rest); more = take(in, ",", rest) {
		text, err = appendUpToBackslash(text[:0], in)
		if err != nil {
			return err
		}
		body = slices.Grow(body[:0], len(text)+32) // the vector decoder writes past its end
		size, err := base64.StdEncoding.Decode(body[:cap(body)], text)
		if err != nil || !comesNext(in, itemQuote) {
			rest.Write(text)
			return nil
		}
		if _, err := out.Write(body[:size]); err != nil {
			return err
		}
		written += size
		s.ends = append(s.ends, written)
		take(in, itemQuote, rest)
	}
	return nil
}

func comesNext(in *bufio.Reader, text string) bool {
	next, _ := in.Peek(len(text)) // a body that failed fails again at the next read
	return string(next) == text
}

// take moves text from in to rest, if it comes next.
func take(in *bufio.Reader, text string, rest *bytes.Buffer) bool {
	if !comesNext(in, text) {
		return false
	}
	rest.WriteString(text)
	_, _ = in.Discard(len(text)) // it is in the buffer
	return true
}

// appendUpToBackslash leaves the backslash unread.
func appendUpToBackslash(dst []byte, in *bufio.Reader) ([]byte, error) {
	for {
		part, err := in.ReadSlice('\\')
		dst = append(dst, part...)
		if err == nil {
			return dst[:len(dst)-1], in.UnreadByte()
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return dst, err
		}
	}
}

// run returns the events from first on, with their bodies, until those come to
// maxBytes. It has at least one event, and is valid until the next call.
func (s *spill) run(first, maxBytes int) (*stream.Batch, error) {
	run := *s.batch
	if first >= len(s.ends) {
		run.Events = run.Events[first:]
		return &run, nil
	}

	offset := s.startOf(first)
	end := first + 1
	for end < len(s.ends) && s.ends[end]-offset <= maxBytes {
		end++
	}
	size := s.ends[end-1] - offset
	s.bodies = slices.Grow(s.bodies[:0], size)[:size]
	if _, err := s.file.ReadAt(s.bodies, int64(offset)); err != nil {
		return nil, fmt.Errorf("read the batch's temporary file: %w", err)
	}

	run.Events = slices.Clone(run.Events[first:end])
	for i := first; i < end; i++ {
		run.Events[i-first].Body = slices.Clip(s.bodies[s.startOf(i)-offset : s.ends[i]-offset])
	}
	return &run, nil
}

func (s *spill) startOf(event int) int {
	if event == 0 {
		return 0
	}
	return s.ends[event-1]
}
