package console

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
)

// An output keeps its newest keptRows rows, within keptBytes, and takes at most
// rowsPerSecond of them a second. Its counts are exact all the same.
const (
	keptRows      = 5000
	keptBytes     = 8 << 20
	rowsPerSecond = 500
	countsFor     = 24 * 60 * 60 // seconds
)

// A Tap is a instance.Observer that samples the rows on their way out. The zero
// Tap is ready.
type Tap struct {
	outputs sync.Map // by job and output
}

type tapped struct {
	mu      sync.Mutex
	rows    []tappedRow
	size    int
	total   int64
	seconds []second // in order
	taken   int      // in the last of them
	seeded  bool
}

type tappedRow struct {
	data []byte
	time value.Time // its own, or zero for one that was there before the tap
	seen time.Time
}

// A second is how many rows were written in it.
type second struct {
	at   int64
	rows int64
}

func (t *Tap) of(job, output string) *tapped {
	stored, ok := t.outputs.Load(job + "/" + output)
	if !ok {
		stored, _ = t.outputs.LoadOrStore(job+"/"+output, new(tapped))
	}
	o, _ := stored.(*tapped)
	return o
}

// Wrote implements instance.Observer.
func (t *Tap) Wrote(job, output string, rows []sink.Row, _ time.Duration, err error) {
	if err != nil || len(rows) == 0 {
		return
	}
	o := t.of(job, output)
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	o.count(now, int64(len(rows)))
	for _, row := range rows[max(0, len(rows)-(rowsPerSecond-o.taken)):] {
		o.keep(tappedRow{bytes.Clone(row.JSON()), row.Time, now})
		o.taken++
	}
}

func (o *tapped) count(now time.Time, n int64) {
	if last := len(o.seconds) - 1; last < 0 || o.seconds[last].at < now.Unix() {
		o.seconds = append(o.seconds[max(0, last+1-countsFor):], second{at: now.Unix()})
		o.taken = 0
	}
	o.seconds[len(o.seconds)-1].rows += n
	o.total += n
}

func (o *tapped) keep(row tappedRow) {
	o.rows = append(o.rows, row)
	o.size += len(row.data)
	for len(o.rows) > keptRows || o.size > keptBytes && len(o.rows) > 1 {
		o.size -= len(o.rows[0].data)
		o.rows[0], o.rows = tappedRow{}, o.rows[1:]
	}
}

// since returns the rows kept from a time on, and how many were written in each second.
func (o *tapped) since(from time.Time) (rows []tappedRow, seconds []second) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rowSeen := func(row tappedRow, at int64) int { return cmp.Compare(row.seen.Unix(), at) }
	first, _ := slices.BinarySearchFunc(o.rows, from.Unix(), rowSeen)
	secondAt := func(s second, at int64) int { return cmp.Compare(s.at, at) }
	firstSecond, _ := slices.BinarySearchFunc(o.seconds, from.Unix(), secondAt)
	return slices.Clone(o.rows[first:]), slices.Clone(o.seconds[firstSecond:])
}

// newest returns up to n rows, the newest first.
func (o *tapped) newest(n int) []tappedRow {
	o.mu.Lock()
	defer o.mu.Unlock()
	rows := slices.Clone(o.rows[max(0, len(o.rows)-n):])
	slices.Reverse(rows)
	return rows
}

// seed fills an output that has had no row yet from what it held before, once.
func (o *tapped) seed(read func(yield func(row []byte) error) error) {
	o.mu.Lock()
	wanted := !o.seeded && o.total == 0
	o.seeded = true
	o.mu.Unlock()
	var held tapped
	if !wanted || read(func(row []byte) error { held.keep(tappedRow{data: bytes.Clone(row)}); return nil }) != nil {
		return // a real service cannot be read back
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.total == 0 {
		o.rows, o.size = held.rows, held.size
	}
}

// rate returns the rows written since the process started, and lately in a second.
func (o *tapped) rate(now time.Time) (total int64, perSecond float64) {
	_, seconds := o.since(now.Add(-rateSpan))
	for _, s := range seconds {
		if s.at < now.Unix() {
			perSecond += float64(s.rows) / rateSpan.Seconds()
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total, perSecond
}

// input counts an input's events, as if they were an output's rows.
func (t *Tap) input(job, name string) *tapped { return t.of("input of "+job, name) }

// Took implements instance.Observer.
func (t *Tap) Took(job, input, _ string, counts state.Counts, _ time.Duration) {
	o := t.input(job, input)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count(time.Now(), counts.Events)
}

// SetAside implements instance.Observer.
func (*Tap) SetAside(string, int) {}

// Merged implements instance.Observer.
func (*Tap) Merged(string, string, time.Duration) {}
