// Package reference gives a job its reference data, as versions in time.
//
// An event joins the version in force at its timestamp, and every instance and
// every retry must agree on which that is. A file shipped with the job has one
// version. Dated blobs carry their time in their names. Anything else can
// change unseen, so its versions are fixed in the job's store. Start at [Set].
package reference

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// MaxBytes limits one version, which every instance holds in memory.
const MaxBytes = 64 << 20

// keptVersions is how many tables stay in memory: partitions straddle a change.
const keptVersions = 2

// A Source knows the versions of one reference.
type Source interface {
	// Version names the version in force at a time, and says over which span
	// of times that answer holds.
	Version(ctx context.Context, at value.Time) (Version, error)
	// Read returns a version's bytes.
	Read(ctx context.Context, name string) ([]byte, error)
	// Recheck reads the source as it is now, only to report whether that works.
	Recheck(ctx context.Context)
}

// A Version is in force from From, and before Until.
type Version struct {
	Name        string
	From, Until value.Time
}

// A Set is the references of one program, in its order. It is safe for concurrent use.
type Set []*Reference

// Table returns the version of a reference that is in force at a time.
func (s Set) Table(ctx context.Context, reference int, at value.Time) (*engine.Table, error) {
	return s[reference].table(ctx, at)
}

// A Reference is one source, with the tables last made from it.
type Reference struct {
	Target *engine.Reference
	Format format.Options
	Source Source

	current atomic.Pointer[loaded]
	mu      sync.Mutex
	recent  []*loaded
}

type loaded struct {
	Version
	table *engine.Table
}

func (r *Reference) table(ctx context.Context, at value.Time) (*engine.Table, error) {
	if current := r.current.Load(); current != nil && current.From <= at && at < current.Until {
		return current.table, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	version, err := r.Source.Version(ctx, at)
	if err != nil {
		return nil, err
	}
	next := &loaded{Version: version}
	if i := slices.IndexFunc(r.recent, func(l *loaded) bool { return l.Name == version.Name }); i >= 0 {
		next.table = r.recent[i].table
	} else {
		data, err := r.Source.Read(ctx, version.Name)
		if err != nil {
			return nil, err
		}
		next.table, err = r.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", version.Name, err)
		}
		r.recent = append(r.recent[max(0, len(r.recent)-keptVersions+1):], next)
	}
	r.current.Store(next)
	return next.table, nil
}

// Raw returns the version that is in force at a time, as it is stored.
func (r *Reference) Raw(ctx context.Context, at value.Time) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	version, err := r.Source.Version(ctx, at)
	if err != nil {
		return nil, err
	}
	return r.Source.Read(ctx, version.Name)
}

// Recheck has the source report whether it works now, unless it is being read.
func (r *Reference) Recheck(ctx context.Context) {
	if r.mu.TryLock() {
		defer r.mu.Unlock()
		r.Source.Recheck(ctx)
	}
}

// Parse makes a table of one version. One bad row fails it all: joining with
// part of a table would give wrong rows.
func (r *Reference) Parse(data []byte) (*engine.Table, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("reference data is limited to %d MB, and this is %d MB", MaxBytes>>20, len(data)>>20)
	}
	reader := format.NewReader(bytes.NewReader(data), r.Target.Shape, r.Format)
	var rows [][]value.Value
	for {
		slots, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return r.Target.NewTable(rows)
		} else if err != nil {
			return nil, err
		}
		row := make([]value.Value, len(slots))
		for i, v := range slots {
			row[i] = v.Clone()
		}
		rows = append(rows, row)
	}
}

// A File is the one version that is shipped with a job.
type File struct {
	Name string
	Data []byte
}

// Version implements Source.
func (f File) Version(context.Context, value.Time) (Version, error) {
	return Version{f.Name, value.MinTime, value.MaxTime}, nil
}

// Read implements Source.
func (f File) Read(context.Context, string) ([]byte, error) { return f.Data, nil }

// Recheck implements Source. A file was checked when its job was loaded.
func (File) Recheck(context.Context) {}
