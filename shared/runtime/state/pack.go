package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"sluice/shared/runtime/parallel"
	"sluice/shared/runtime/store"
)

// An Extent is a run of bytes in a pack.
type Extent struct {
	Object   string `json:"object"`
	Offset   int64  `json:"offset"`
	Length   int64  `json:"length"`
	Checksum uint32 `json:"checksum,omitempty"` // of a block; a stream has checksums of its own
}

// Packs is a folder of objects that are too large to hold, and so are read an extent at a time.
//
// A pack has no index: the commit or the result that relies on it lists its extents. Its name
// starts with the version of the merge that it is written for, which says when it can go.
// The rest is random, since two instances may write for one version.
type Packs struct {
	Store   store.Store
	Prefix  string
	Workers int // calls at once
}

func newPackName(version int64) string { return versionName(version) + "." + rand.Text() }

func versionName(version int64) string { return fmt.Sprintf("%016d", version) }

func (p Packs) path(name string) string { return p.Prefix + "/" + name }

// packStart is the first bytes of every pack.
var packStart = append([]byte(magic), FormatVersion)

func (p Packs) create(ctx context.Context, name string, write func(io.Writer) error) error {
	err := p.Store.CreateFrom(ctx, p.path(name), func(w io.Writer) error {
		if _, err := w.Write(packStart); err != nil {
			return err
		}
		return write(w)
	})
	// Only this call's own first attempt can have taken a random name.
	if err != nil && !errors.Is(err, store.ErrExists) {
		return fmt.Errorf("create %s: %w", p.path(name), err)
	}
	return nil
}

// Put stores some blocks as one pack, and returns the extent of each.
func (p Packs) Put(ctx context.Context, version int64, blocks [][]byte) ([]Extent, error) {
	name := newPackName(version)
	extents := make([]Extent, len(blocks))
	offset := int64(len(packStart))
	for i, block := range blocks {
		length := int64(len(block))
		extents[i] = Extent{Object: name, Offset: offset, Length: length, Checksum: crc32.Checksum(block, castagnoli)}
		offset += length
	}
	return extents, p.create(ctx, name, func(w io.Writer) error {
		for _, block := range blocks {
			if _, err := w.Write(block); err != nil {
				return err
			}
		}
		return nil
	})
}

// Get returns a block that Put stored, or ErrTrimmed if its pack is gone.
func (p Packs) Get(ctx context.Context, block Extent) ([]byte, error) {
	data, err := p.read(ctx, block)
	if err == nil && crc32.Checksum(data, castagnoli) != block.Checksum {
		return nil, p.damaged(block.Object)
	}
	return data, err
}

func (p Packs) read(ctx context.Context, e Extent) ([]byte, error) {
	data, err := p.readUpTo(ctx, e)
	if err == nil && int64(len(data)) != e.Length {
		return nil, p.damaged(e.Object)
	}
	return data, err
}

// readUpTo returns less than the extent if the pack ends first.
func (p Packs) readUpTo(ctx context.Context, e Extent) ([]byte, error) {
	data, err := p.Store.GetRange(ctx, p.path(e.Object), e.Offset, e.Length)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrTrimmed
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", p.path(e.Object), err)
	}
	return data, nil
}

func (p Packs) damaged(name string) error {
	return fmt.Errorf("state object %s: %w", p.path(name), ErrDamaged)
}

// DeleteThrough deletes what was written for the versions up to one, apart from the objects in keep.
func (p Packs) DeleteThrough(ctx context.Context, version int64, keep []string) error {
	paths, err := p.Store.List(ctx, p.path(""))
	if err != nil {
		return fmt.Errorf("list %s: %w", p.path(""), err)
	}
	later := versionName(version + 1)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		name := strings.TrimPrefix(path, p.path(""))
		return name >= later || slices.Contains(keep, name)
	})
	return store.DeleteAll(ctx, p.Store, paths, p.Workers)
}

// A long extent is fetched in ranges of this size, a few at once.
const (
	rangeBytes   = 2 << 20
	rangesAtOnce = 4
)

// An extentReader streams an extent.
type extentReader struct {
	ctx     context.Context // that of the call which is reading
	packs   Packs
	rest    Extent // what is not fetched yet
	fetched [][]byte
	err     error // of the store, which a decoder above would report as damage
}

func (r *extentReader) Read(into []byte) (int, error) {
	if len(r.fetched) == 0 {
		if r.rest.Length == 0 {
			return 0, io.EOF
		}
		r.err = r.fetch()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(into, r.fetched[0])
	r.fetched[0] = r.fetched[0][n:]
	if len(r.fetched[0]) == 0 {
		r.fetched = slices.Delete(r.fetched, 0, 1)
	}
	return n, nil
}

func (r *extentReader) fetch() error {
	var ranges []Extent
	for r.rest.Length > 0 && len(ranges) < rangesAtOnce {
		next := r.rest
		next.Length = min(next.Length, rangeBytes)
		ranges = append(ranges, next)
		r.rest.Offset += next.Length
		r.rest.Length -= next.Length
	}
	r.fetched = make([][]byte, len(ranges))
	return parallel.Each(r.packs.Workers, ranges, func(i int, e Extent) (err error) {
		r.fetched[i], err = r.packs.read(r.ctx, e)
		return err
	})
}
