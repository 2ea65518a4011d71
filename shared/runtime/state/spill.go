package state

import (
	"context"
	"errors"
	"strings"
)

// spills holds the rows of commits that are too large for one object. It lies beside the journal.
func (j *Journal) spills() Packs {
	return Packs{Store: j.store, Prefix: strings.TrimSuffix(j.prefix, "/") + "-rows", Workers: j.Workers}
}

// Spill moves a writer's rows to the store. They must be enqueued by the commit of
// that version of the merge, or never.
func (j *Journal) Spill(ctx context.Context, version int64, w *RowWriter) error {
	w.closeBlock()
	held := w.blocks[w.spilledBlocks:]
	if len(held) == 0 {
		return nil
	}
	blocks := make([][]byte, len(held))
	for i, block := range held {
		blocks[i] = block.Data
	}
	extents, err := j.spills().Put(ctx, version, blocks)
	if err != nil {
		return err
	}
	for i := range held {
		held[i].Data = nil
		held[i].Spilled = &extents[i]
	}
	w.spilledBlocks = len(w.blocks)
	w.spilledBytes = w.bytes
	return nil
}

// TrimSpills deletes the spilled rows that are delivered. It calls the store only if there can be any.
func (j *Journal) TrimSpills(ctx context.Context) error {
	head := j.Head()
	through := head.DeliveredThrough()
	if head.Merge.Spilled <= j.sweptVersion.Load() || through <= j.sweptEntry.Load() {
		return nil
	}
	delivered, err := j.Read(ctx, through)
	if err != nil {
		return ignoreTrimmed(err) // a later call will find the spills
	}
	if delivered.Merge.Spilled > j.sweptVersion.Load() {
		if err := j.spills().DeleteThrough(ctx, delivered.Merge.Version, nil); err != nil {
			return err
		}
	}
	j.sweptVersion.Store(delivered.Merge.Version)
	j.sweptEntry.Store(through)
	return nil
}

func ignoreTrimmed(err error) error {
	if errors.Is(err, ErrTrimmed) {
		return nil
	}
	return err
}
