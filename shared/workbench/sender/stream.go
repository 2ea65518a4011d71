package sender

import (
	"bytes"
	"context"
	"io"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/shape"
)

// streamWait is the longest that a whole event waits for others to share its request.
const streamWait = 100 * time.Millisecond

// AddStream is [Sender.AddFile] for a pipe that can stay open: it sends JSON
// objects and plain text as their lines come. Other formats are read as files are.
func (s *Sender) AddStream(ctx context.Context, r io.Reader, saved format.Options, bad func(*format.BadEvent)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p, lines := newPipe(ctx, r), 0
	placed := func(event *format.BadEvent) {
		event.Line += lines
		bad(event)
	}
	ticker := time.NewTicker(streamWait)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case chunk, open := <-p.chunks:
			if !open {
				return s.AddFile(ctx, p, saved, placed)
			}
			p.held = append(p.held, chunk...)
			if len(p.held) < batchBytes {
				continue
			}
		case <-ticker.C:
		}
		if saved.Format == "" && bytes.HasPrefix(bytes.TrimSpace(p.held), []byte("{")) {
			saved.Format = format.JSON
		}
		whole := p.held[:wholeEvents(p.held, saved.Format)]
		if len(whole) == 0 && len(p.held) >= batchBytes {
			return s.AddFile(ctx, p, saved, placed)
		}
		if err := s.AddFile(ctx, bytes.NewReader(whole), saved, placed); err != nil {
			return err
		}
		if err := s.Flush(ctx); err != nil {
			return err
		}
		lines, p.held = lines+bytes.Count(whole, []byte("\n")), p.held[len(whole):]
	}
}

// wholeEvents returns how many bytes of text can be read without what follows.
func wholeEvents(text []byte, saved format.Format) int {
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	switch saved {
	case format.PlainText:
		if _, err := format.Text(text); err == nil && !bytes.Contains(text, []byte{0}) { // neither packed nor UTF-16
			return len(text)
		}
	case format.JSON:
		last := bytes.LastIndex(text, []byte("\n{")) + 1
		if before := bytes.TrimSpace(text[:last]); len(before) > 0 && bytes.ContainsAny(before[len(before)-1:], "[,:") {
			return 0 // it may be inside another object
		}
		if _, err := format.NewDecoder(new(shape.Shape), format.Options{}).Decode(text[last:]); err != nil {
			return last
		}
		return len(text)
	}
	return 0
}

// A pipe reads ahead, so that a wait for more can end with a context.
type pipe struct {
	ctx    context.Context
	chunks chan []byte
	err    error  // why chunks is closed
	held   []byte // taken from chunks, and not yet used
}

func newPipe(ctx context.Context, r io.Reader) *pipe {
	p := &pipe{ctx: ctx, chunks: make(chan []byte)}
	go func() {
		defer close(p.chunks)
		for buffer := make([]byte, 64<<10); p.err == nil; {
			var n int
			n, p.err = r.Read(buffer)
			select {
			case p.chunks <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				p.err = ctx.Err()
			}
		}
	}()
	return p
}

func (p *pipe) Read(b []byte) (int, error) {
	if len(p.held) == 0 {
		var open bool
		select {
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		case p.held, open = <-p.chunks:
			if !open {
				return 0, p.err
			}
		}
	}
	n := copy(b, p.held)
	p.held = p.held[n:]
	return n, nil
}
