package filerun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"sluice/shared/format"
	"sluice/shared/query/value"
)

// maxWorkers is about where reading and delivering, which are serial, take over.
const maxWorkers = 8

// A pass is one reading of the inputs. Workers take turns to read a chunk, run
// their chunks side by side, and hand the results on in the order of the reading.
type pass struct {
	*run
	outputs []*output
	first   bool // it counts the events, and the bad ones
	free    chan *batch
	fail    context.CancelCauseFunc

	reading sync.Mutex
	sources []*source // those that have not ended
	tickets int

	delivering sync.Mutex
	done       map[int]*batch
	turn       int
	busy       bool // a worker is delivering
}

// A source reads the files of one input in turn.
type source struct {
	input    int
	files    []File
	opened   io.ReadCloser
	splitter *format.Splitter
	chunks   int64
	reached  value.Time // kept up only if there are several sources
}

// A batch is a chunk, and what came of it.
type batch struct {
	ticket  int
	source  *source
	file    string
	number  int64
	last    bool // it is empty, and marks the end of its input
	chunk   format.Chunk
	events  int64
	bad     Tally
	results []result // by output
}

func (r *run) pass(ctx context.Context, outputs []*output, first bool) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	p := &pass{run: r, outputs: outputs, first: first, fail: fail, done: map[int]*batch{}}
	for i, in := range r.inputs {
		if slices.ContainsFunc(outputs, func(o *output) bool { return slices.Contains(o.Inputs, i) }) {
			s := &source{input: i, files: in.files, reached: value.MinTime}
			p.sources = append(p.sources, s)
			defer s.close()
		}
	}
	// The time policy needs each event's predecessor, and several inputs must keep pace.
	workers := make([]*worker, min(runtime.GOMAXPROCS(0), maxWorkers))
	if r.options.Time.Enabled || len(p.sources) != 1 {
		workers = workers[:1]
	}
	p.free = make(chan *batch, 2*len(workers)-1)
	for range cap(p.free) {
		p.free <- &batch{results: make([]result, len(outputs))}
	}
	var running sync.WaitGroup
	for i := range workers {
		workers[i] = p.newWorker()
		running.Go(func() { p.work(ctx, workers[i]) })
	}
	running.Wait()
	p.gather(workers)
	return context.Cause(ctx)
}

func (p *pass) work(ctx context.Context, w *worker) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case b := <-p.free:
			if !p.read(b) {
				p.free <- b
				return
			}
			w.process(b)
			p.finish(b)
		}
	}
}

// read fills a batch from the input that is furthest behind.
func (p *pass) read(b *batch) bool {
	p.reading.Lock()
	defer p.reading.Unlock()
	if len(p.sources) == 0 {
		return false
	}
	s := slices.MinFunc(p.sources, func(a, b *source) int { return cmp.Compare(a.reached, b.reached) })
	b.ticket, b.source, b.number, b.events, b.bad = p.tickets, s, s.chunks, 0, Tally{}
	if err := s.read(b); err != nil {
		p.fail(err)
		return false
	}
	p.tickets++
	s.chunks++
	if b.last {
		p.sources = slices.DeleteFunc(p.sources, func(other *source) bool { return other == s })
	}
	return true
}

func (s *source) read(b *batch) (err error) {
	for b.last = false; len(s.files) > 0; s.files = s.files[1:] {
		file := s.files[0]
		if s.opened == nil {
			s.opened, err = file.Open()
			if err != nil {
				return err
			}
			s.splitter = format.NewSplitter(s.opened, file.Options)
		}
		b.file = file.Name
		switch err := s.splitter.Next(&b.chunk); {
		case err == nil || b.noteBad(err):
			return nil
		case !errors.Is(err, io.EOF):
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		s.close()
	}
	b.last = true
	return nil
}

func (s *source) close() {
	if s.opened != nil {
		_ = s.opened.Close() // it was only read
		s.opened = nil
	}
}

// noteBad reports whether err is a bad event, after which reading can go on.
func (b *batch) noteBad(err error) bool {
	_, bad := errors.AsType[*format.BadEvent](err)
	if bad {
		b.bad.note(func() string { return fmt.Sprintf("%s: %v", b.file, err) })
	}
	return bad
}

// finish delivers every batch whose turn has come, unless another worker is doing so.
func (p *pass) finish(b *batch) {
	p.delivering.Lock()
	defer p.delivering.Unlock()
	p.done[b.ticket] = b
	if p.busy {
		return
	}
	for p.busy = true; p.done[p.turn] != nil; p.turn++ {
		next := p.done[p.turn]
		delete(p.done, p.turn)
		p.delivering.Unlock()
		if err := p.deliver(next); err != nil {
			p.fail(err)
		}
		p.free <- next
		p.delivering.Lock()
	}
	p.busy = false
}

func (p *pass) deliver(b *batch) (err error) {
	if p.first {
		p.report.Events += b.events
		p.report.SetAside.add(b.bad)
	}
	input := b.source.input
	for i, o := range p.outputs {
		switch {
		case !slices.Contains(o.Inputs, input):
		case b.last:
			err = o.end(input)
		default:
			err = o.take(input, &b.results[i])
			if earliest := b.results[i].earliest; cap(p.free) == 1 && o.Stateful && earliest != value.MaxTime {
				b.source.reached = max(b.source.reached, earliest)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gather collects what the workers counted.
func (p *pass) gather(workers []*worker) {
	for input := range p.inputs {
		var censuses []*census
		for _, w := range workers {
			censuses = append(censuses, w.readers[input].census)
			for _, lanes := range w.readers[input].partitions {
				for _, lane := range lanes {
					p.outputs[lane.output].addCounts(lane.RowCounts())
				}
			}
		}
		if p.first {
			p.warnOfAbsent(censuses...)
		}
	}
}
