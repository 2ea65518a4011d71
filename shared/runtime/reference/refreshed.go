package reference

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
)

// FormatVersion is the version of a period's record. See docs/internals/formats.md.
const FormatVersion = 1

// keepFor is how long a period's record is kept. A retry later than that may
// join a newer version.
const keepFor = 24 * time.Hour

// Refreshed is a source that can change unseen, such as a SQL table.
//
// Time is divided into periods. The first instance to need a period fetches the
// data, stores it by its digest, and creates the period's record. All others
// follow that record. If the fetch fails, the record names the last good version.
type Refreshed struct {
	Fetch    func(ctx context.Context) ([]byte, error)
	Validate func(data []byte) error
	Period   time.Duration
	Store    store.Store
	Prefix   string
	Now      func() time.Time
	// Report is told of each fetch, with nil if it worked.
	Report func(ctx context.Context, err error)

	fetched  time.Time
	latest   string // the digest of that fetch
	lastTidy time.Time
}

type record struct {
	Version int       `json:"version"`
	Digest  string    `json:"digest"`
	Made    time.Time `json:"made"`
}

// Version implements Source.
func (r *Refreshed) Version(ctx context.Context, at value.Time) (Version, error) {
	from := at.Std().Truncate(r.Period)
	version := Version{From: value.TimeOf(from), Until: value.TimeOf(from.Add(r.Period))}
	name := r.Prefix + "/periods/" + from.Format("20060102T150405")
	fixed, err := r.record(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = r.fix(ctx, name)
		if err == nil || errors.Is(err, store.ErrExists) {
			fixed, err = r.record(ctx, name)
		}
	}
	version.Name = fixed.Digest
	return version, err
}

// Read implements Source.
func (r *Refreshed) Read(ctx context.Context, digest string) ([]byte, error) {
	return r.Store.Get(ctx, r.Prefix+"/data/"+digest)
}

// Recheck implements Source.
func (r *Refreshed) Recheck(ctx context.Context) {
	data, err := r.Fetch(ctx)
	if err == nil {
		err = r.Validate(data)
	}
	r.Report(ctx, err)
}

func (r *Refreshed) fix(ctx context.Context, name string) error {
	// Catching up passes many periods in a moment, and one fetch serves them all.
	if r.latest == "" || r.Now().Sub(r.fetched) >= min(r.Period/2, time.Hour) {
		digest, err := r.fetch(ctx)
		r.Report(ctx, err)
		if err != nil {
			digest, _ = r.lastGood(ctx)
			if digest == "" {
				return err
			}
		}
		r.latest = digest
		r.fetched = r.Now()
	}
	data, err := json.Marshal(record{FormatVersion, r.latest, r.Now().UTC()})
	if err != nil {
		return err
	}
	if err := r.Store.Create(ctx, name, data); err != nil {
		return err
	}
	if r.Now().Sub(r.lastTidy) < time.Hour {
		return nil
	}
	r.lastTidy = r.Now()
	return r.tidy(ctx)
}

// fetch stores the data under a name that starts with the day. No record made
// on a later day can name it unless a fetch fails, so tidy can tell what is unused.
func (r *Refreshed) fetch(ctx context.Context) (string, error) {
	data, err := r.Fetch(ctx)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	digest := strconv.FormatInt(day(r.Now()), 10) + "-" + hex.EncodeToString(sum[:16])
	if digest == r.latest {
		return digest, nil
	}
	if err := r.Validate(data); err != nil {
		return "", err
	}
	if err := r.Store.Create(ctx, r.Prefix+"/data/"+digest, data); err != nil && !errors.Is(err, store.ErrExists) {
		return "", err
	}
	return digest, nil
}

func day(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

func (r *Refreshed) lastGood(ctx context.Context) (string, error) {
	names, err := r.Store.List(ctx, r.Prefix+"/periods/")
	if err != nil || len(names) == 0 {
		return "", err
	}
	last, err := r.record(ctx, names[len(names)-1])
	return last.Digest, err
}

// tidy deletes old records, and the data that no record names any more.
func (r *Refreshed) tidy(ctx context.Context) error {
	names, err := r.Store.List(ctx, r.Prefix+"/periods/")
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for i, name := range names {
		fixed, err := r.record(ctx, name)
		isNewest := i == len(names)-1
		if err == nil && !isNewest && r.Now().Sub(fixed.Made) > keepFor {
			err = r.Store.Delete(ctx, name)
		} else {
			used[fixed.Digest] = true
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	prefix := r.Prefix + "/data/"
	names, err = r.Store.List(ctx, prefix)
	if err != nil {
		return err
	}
	for _, name := range names {
		digest := strings.TrimPrefix(name, prefix)
		text, _, _ := strings.Cut(digest, "-")
		dayStored, _ := strconv.ParseInt(text, 10, 64)
		if !used[digest] && dayStored < day(r.Now())-1 {
			if err := r.Store.Delete(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Refreshed) record(ctx context.Context, name string) (record, error) {
	var fixed record
	data, err := r.Store.Get(ctx, name)
	if err != nil {
		return fixed, err
	}
	if json.Unmarshal(data, &fixed) != nil || fixed.Version != FormatVersion {
		return record{}, fmt.Errorf("state object %s is damaged, or from a later release", name)
	}
	return fixed, nil
}
