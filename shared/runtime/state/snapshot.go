package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
)

const snapshotBlock = 64 << 10

// A Snapshot names the stored state of a merge's operators, and says which
// segments it covers. The zero Snapshot is the empty state.
type Snapshot struct {
	Name  string           `json:"name"`
	Bytes int              `json:"bytes"`
	Lanes map[string]Taken `json:"lanes"`

	// Epoch rises when the state cannot be had again from the segments alone,
	// so that whoever holds an older state loads this one.
	Epoch int64 `json:"epoch,omitempty"`
}

// Taken is how far a merge has read one lane.
type Taken struct {
	Segment    int64                 `json:"segment"`
	Watermarks map[string]value.Time `json:"watermarks"` // by flow id
}

// Snapshots holds the snapshots of one job.
type Snapshots struct {
	Store  store.Store
	Prefix string
}

// Save stores one section for each flow, for the commit of that merge version.
func (s Snapshots) Save(
	ctx context.Context, version int64, flows []string, write func(flow int, w io.Writer) error,
) (Snapshot, error) {
	entry := &Entry{Number: version}
	for i, flow := range flows {
		var data bytes.Buffer
		w := s2.NewWriter(&data, s2.WriterConcurrency(1), s2.WriterBlockSize(snapshotBlock))
		if err := errors.Join(write(i, w), w.Close()); err != nil {
			return Snapshot{}, fmt.Errorf("snapshot %s: %w", flow, err)
		}
		entry.Sections = append(entry.Sections, Section{Name: flow, Data: data.Bytes()})
	}
	data, err := entry.encode()
	if err != nil {
		return Snapshot{}, err
	}
	// Two instances may prepare the same version, and only one commits it.
	name := fmt.Sprintf("%016d.%s", version, rand.Text())
	if err := s.Store.Create(ctx, s.path(name), data); err != nil && !errors.Is(err, store.ErrExists) {
		return Snapshot{}, fmt.Errorf("create %s: %w", s.path(name), err)
	}
	return Snapshot{Name: name, Bytes: len(data)}, nil
}

// Load calls read for each flow in the snapshot. It returns ErrTrimmed if a
// later snapshot has replaced it.
func (s Snapshots) Load(ctx context.Context, snapshot Snapshot, read func(flow string, r io.Reader) error) error {
	if snapshot.Name == "" {
		return nil
	}
	path := s.path(snapshot.Name)
	data, err := s.Store.Get(ctx, path)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrTrimmed
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	entry, err := decodeEntry(data)
	if err != nil {
		return fmt.Errorf("state object %s: %w", path, err)
	}
	for _, section := range entry.Sections {
		r := s2.NewReader(bytes.NewReader(section.Data), s2.ReaderMaxBlockSize(snapshotBlock))
		if err := read(section.Name, r); err != nil {
			return fmt.Errorf("state object %s: %w", path, err)
		}
	}
	return nil
}

// DeleteBefore deletes the snapshots that sort before a committed one.
func (s Snapshots) DeleteBefore(ctx context.Context, committed Snapshot) error {
	return deleteBefore(ctx, s.Store, s.path(""), s.path(committed.Name))
}

func (s Snapshots) path(name string) string { return s.Prefix + "/" + name }

func deleteBefore(ctx context.Context, s store.Store, prefix, limit string) error {
	names, err := s.List(ctx, prefix)
	if err != nil {
		return fmt.Errorf("list %s: %w", prefix, err)
	}
	for _, name := range names {
		if name < limit {
			if err := s.Delete(ctx, name); err != nil {
				return fmt.Errorf("delete %s: %w", name, err)
			}
		}
	}
	return nil
}
