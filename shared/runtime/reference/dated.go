package reference

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sort"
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
	later := sort.Search(len(d.versions), func(i int) bool { return d.versions[i].From > at })

	// The answer holds only briefly, since a later listing may find a later blob.
	span := Version{From: value.MinTime, Until: at.Add(relistAfter / 10)}
	if later < len(d.versions) {
		span.Until = min(span.Until, d.versions[later].From)
	}
	for _, candidate := range slices.Backward(d.versions[:later]) {
		span.Name = candidate.Name
		span.From = max(span.From, candidate.From)
		if err := d.check(ctx, span.Name); err != nil {
			return Version{}, err
		}
		if d.good[span.Name] {
			return span, nil
		}
		d.Report(ctx, fmt.Errorf("%s: %w", span.Name, d.bad[span.Name]))
	}
	when := at.Std().Format(time.RFC3339)
	return Version{}, fmt.Errorf("no good blob matches %s with a time at or before %s", d.Path, when)
}

// Recheck implements Source.
func (d *Dated) Recheck(ctx context.Context) {
	d.listed = time.Time{}
	_, _ = d.Version(ctx, value.TimeOf(d.Now())) // it reports what it finds
}

// check notes a blob as good or bad, unless that is known. It fails only if the blob cannot be had.
func (d *Dated) check(ctx context.Context, name string) error {
	if d.good[name] || d.bad[name] != nil {
		return nil
	}
	data, err := d.Read(ctx, name)
	if err != nil {
		return err
	}
	d.bad[name] = d.Validate(data)
	d.good[name] = d.bad[name] == nil
	return nil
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
	pattern, err := d.pattern()
	if err != nil {
		return fmt.Errorf("path %s: %w", d.Path, err)
	}
	prefix, _, _ := strings.Cut(d.Path, "{")
	names, err := d.Container.List(ctx, prefix)
	if err != nil {
		return err
	}

	d.bad = map[string]error{} // a bad blob may have been replaced
	if d.good == nil {
		d.good = map[string]bool{}
	}
	d.versions = nil
	for _, name := range names {
		if match := pattern.FindStringSubmatch(name); match != nil {
			d.versions = append(d.versions, Version{Name: name, From: timeIn(pattern, match)})
		}
	}
	slices.SortFunc(d.versions, func(a, b Version) int { return cmp.Compare(a.From, b.From) })
	return nil
}

// pattern matches the blobs' names, with a group for each part of the time.
func (d *Dated) pattern() (*regexp.Regexp, error) {
	date := timeLetters.Replace(regexp.QuoteMeta(d.DateFormat))
	clock := timeLetters.Replace(regexp.QuoteMeta(d.TimeFormat))
	tokens := strings.NewReplacer(regexp.QuoteMeta("{date}"), date, regexp.QuoteMeta("{time}"), clock)
	return regexp.Compile("^" + tokens.Replace(regexp.QuoteMeta(d.Path)) + "$")
}

func timeIn(pattern *regexp.Regexp, match []string) value.Time {
	part := func(letter string, otherwise int) int {
		i := pattern.SubexpIndex(letter)
		if i < 0 {
			return otherwise
		}
		number, _ := strconv.Atoi(match[i]) // the pattern takes only digits
		return number
	}
	year, month, day := part("y", 1970), time.Month(part("M", 1)), part("d", 1)
	return value.TimeOf(time.Date(year, month, day, part("H", 0), part("m", 0), part("s", 0), 0, time.UTC))
}
