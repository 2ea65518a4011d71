package shard

import (
	"container/heap"
	"context"
	"fmt"

	"github.com/klauspost/compress/s2"

	"sluice/shared/query/engine"
	"sluice/shared/query/engine/container"
	"sluice/shared/query/keygroup"
	"sluice/shared/query/wire"
	"sluice/shared/runtime/parallel"
	"sluice/shared/runtime/state"
)

// A runReader is the place in one run.
type runReader struct {
	number  int
	blocks  []state.Extent // that are not fetched yet
	fetched [][]byte
	block   []byte // the one in hand, decompressed
	rest    wire.Reader
	message engine.Message
}

// Before breaks ties by the run's number, so that every try takes the messages in one order.
func (a *runReader) Before(b *runReader) bool {
	order := a.message.Compare(&b.message)
	return order < 0 || order == 0 && a.number < b.number
}

// A receiver merges some runs.
type receiver struct {
	*worker
	runs []*runReader
}

// readMessages gives take the messages of some runs that are in a range of key groups, in order.
func (w *worker) readMessages(
	ctx context.Context, runs []run, keys keygroup.Range, take func(*engine.Message) error,
) error {
	r := receiver{worker: w}
	for i, stored := range runs {
		r.runs = append(r.runs, &runReader{number: i, blocks: stored.Blocks})
	}
	var open container.Heap[*runReader]
	for _, reader := range r.runs {
		if _, err := r.advance(ctx, reader); err != nil {
			return err
		}
		heap.Push(&open, reader)
	}

	for count := 0; len(open) > 0; count++ {
		// The messages in hand can take longer than a claim lasts, but the clock is too slow to read for each.
		const between = 128
		if count%between == 0 {
			if err := w.claim.renew(ctx); err != nil {
				return err
			}
		}
		first := open[0]
		if keys.Has(first.message.Group) {
			if err := take(&first.message); err != nil {
				return err
			}
		}
		more, err := r.advance(ctx, first)
		switch {
		case err != nil:
			return err
		case !more:
			heap.Pop(&open)
		case len(open) > 1:
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// advance reads a run's next message, and reports whether it has one.
func (r *receiver) advance(ctx context.Context, reader *runReader) (more bool, err error) {
	if !reader.rest.More() {
		if len(reader.fetched)+len(reader.blocks) == 0 {
			return false, nil
		}
		if err := r.openBlock(ctx, reader); err != nil {
			return false, err
		}
	}
	reader.message.Decode(&reader.rest)
	return true, reader.rest.Err
}

func (r *receiver) openBlock(ctx context.Context, reader *runReader) (err error) {
	if len(reader.fetched) == 0 {
		if err := r.whileWaiting(ctx, func() error { return r.fetch(ctx) }); err != nil {
			return err
		}
	}
	reader.block, err = s2.Decode(reader.block[:cap(reader.block)], reader.fetched[0])
	if err != nil {
		return fmt.Errorf("messages of round %d: %w", r.round.Number, state.ErrDamaged)
	}
	reader.fetched[0] = nil
	reader.fetched = reader.fetched[1:]
	reader.rest = wire.Reader{Rest: reader.block}
	return nil
}

// fetch gets the next blocks of every run that has none in hand, all at once. The runs share the bytes evenly.
func (r *receiver) fetch(ctx context.Context) error {
	type wanted struct {
		extent state.Extent
		into   *[]byte
	}
	tuning := &r.Instance.Tuning
	bytesEach := int64(tuning.PieceBytes / len(r.runs))
	var all []wanted
	for _, reader := range r.runs {
		if len(reader.fetched) > 0 {
			continue
		}
		count := 0
		for size := int64(0); size <= bytesEach && count < min(len(reader.blocks), tuning.ReadAhead); count++ {
			size += reader.blocks[count].Length
		}
		reader.fetched = make([][]byte, count)
		for i, extent := range reader.blocks[:count] {
			all = append(all, wanted{extent, &reader.fetched[i]})
		}
		reader.blocks = reader.blocks[count:]
	}
	return parallel.Each(tuning.Workers, all, func(_ int, w wanted) (err error) {
		*w.into, err = r.Messages.Get(ctx, w.extent)
		return err
	})
}
