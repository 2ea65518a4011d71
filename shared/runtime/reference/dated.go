package reference

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
)

// relistAfter is how soon a new blob is seen.
const relistAfter = time.Minute

// Dated is a series of blobs, each a whole version from the time in its name.
type Dated struct {
	Container              store.Store
	Path                   string // with {date}, and perhaps {time}
	DateFormat, TimeFormat string // in ASA's letters: yyyy/MM/dd, HH-mm
	Validate               func(data []byte) error
	Now                    func() time.Time
	// Report is told of each listing, with nil if it and the blobs were good.
	Report func(ctx context.Context, err error)

	listed   time.Time
	versions []Version // by time
	bad      map[string]error
	good     map[string]bool
}

// Version implements Source. A blob that cannot be read as a table is passed
// over, so the last good one stays in force.
func (d *Dated) Version(ctx context.Context, at value.Time) (Version, error) {
	if d.versions == nil || d.Now().Sub(d.listed) >= relistAfter {
		err := d.list(ctx)
		d.Report(ctx, err)
		if err != nil && d.versions == nil {
			return Version{}, err
		}
	}
	after, _ := slices.BinarySearchFunc(d.versions, at, func(v Version, at value.Time) int {
		if v.From <= at {
			return -1
		}
		return 1
	})
	// A later listing may find a later blob.
	span := Version{From: value.MinTime, Until: at.Add(relistAfter / 10)}
	if after < len(d.versions) {
		span.Until = min(span.Until, d.versions[after].From)
	}
	for _, candidate := range slices.Backward(d.versions[:after]) {
		span.Name, span.From = candidate.Name, max(span.From, candidate.From)
		if !d.good[span.Name] && d.bad[span.Name] == nil {
			data, err := d.Read(ctx, span.Name)
			if err != nil {
				return Version{}, err
			}
			d.bad[span.Name] = d.Validate(data)
			d.good[span.Name] = d.bad[span.Name] == nil
		}
		if d.good[span.Name] {
			return span, nil
		}
		d.Report(ctx, fmt.Errorf("%s: %w", span.Name, d.bad[span.Name]))
	}
	return Version{}, fmt.Errorf("no good blob matches %s with a time at or before %s", d.Path, at.Std().Format(time.RFC3339))
}

// Read implements Source.
func (d *Dated) Read(ctx context.Context, name string) ([]byte, error) {
	return d.Container.Get(ctx, name)
}

var timeLetters = strings.NewReplacer(
	"yyyy", `(?P<y>\d{4})`, "YYYY", `(?P<y>\d{4})`, "MM", `(?P<M>\d\d)`, "dd", `(?P<d>\d\d)`, "DD", `(?P<d>\d\d)`,
	"HH", `(?P<H>\d\d)`, "mm", `(?P<m>\d\d)`, "ss", `(?P<s>\d\d)`,
)

func (d *Dated) list(ctx context.Context) error {
	d.listed = d.Now()
	pattern, err := regexp.Compile("^" + strings.NewReplacer(
		regexp.QuoteMeta("{date}"), timeLetters.Replace(regexp.QuoteMeta(d.DateFormat)),
		regexp.QuoteMeta("{time}"), timeLetters.Replace(regexp.QuoteMeta(d.TimeFormat)),
	).Replace(regexp.QuoteMeta(d.Path)) + "$")
	if err != nil {
		return fmt.Errorf("path %s: %w", d.Path, err)
	}
	prefix, _, _ := strings.Cut(d.Path, "{")
	names, err := d.Container.List(ctx, prefix)
	if err != nil {
		return err
	}
	// A bad blob may have been replaced.
	d.versions, d.bad = nil, map[string]error{}
	if d.good == nil {
		d.good = map[string]bool{}
	}
	for _, name := range names {
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		part := func(letter string, otherwise int) int {
			if i := pattern.SubexpIndex(letter); i >= 0 {
				otherwise, _ = strconv.Atoi(match[i])
			}
			return otherwise
		}
		from := time.Date(part("y", 1970), time.Month(part("M", 1)), part("d", 1), part("H", 0), part("m", 0), part("s", 0), 0, time.UTC)
		d.versions = append(d.versions, Version{Name: name, From: value.TimeOf(from)})
	}
	slices.SortFunc(d.versions, func(a, b Version) int { return a.From.Std().Compare(b.From.Std()) })
	return nil
}
