package lane

import (
	"context"

	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/parallel"
	"sluice/shared/runtime/state"
)

// readAheadBytes is about how much a Reader fetches at once.
const readAheadBytes = 16 << 20

// A Reader gives the segments of several lanes in order. It fetches many at a time, since
// a call to the store takes far longer than merging a segment. It serves one goroutine.
type Reader struct {
	Instance *instance.Instance

	lanes   []*upcoming
	largest int // of the segments seen last
}

// upcoming is the segments of one lane that are likely to be read.
type upcoming struct {
	lane       *Lane
	next, last int64          // of those that are not fetched yet
	fetched    []*state.Entry // they end just before next
}

// Expect says that a lane's segments after one, up to last, are likely to be read.
func (r *Reader) Expect(h Head, after, last int64) {
	u := r.upcomingFrom(h.Lane, after+1)
	u.last = last
	r.largest = max(r.largest, h.Segment.Size)
}

// Forget lets go of the segments that were fetched and not read.
func (r *Reader) Forget() { r.lanes = nil }

// upcomingFrom returns a lane's upcoming segments, which then start at n.
func (r *Reader) upcomingFrom(l *Lane, n int64) *upcoming {
	for _, u := range r.lanes {
		if u.lane != l {
			continue
		}
		if u.next-int64(len(u.fetched)) != n {
			*u = upcoming{lane: l, next: n}
		}
		return u
	}
	u := &upcoming{lane: l, next: n}
	r.lanes = append(r.lanes, u)
	return u
}

// Read returns a lane's segment n, or [state.ErrTrimmed].
func (r *Reader) Read(ctx context.Context, l *Lane, n int64) (*state.Entry, error) {
	u := r.upcomingFrom(l, n)
	if len(u.fetched) == 0 {
		if err := r.fetch(ctx); err != nil {
			return nil, err
		}
	}
	if len(u.fetched) == 0 { // it was not expected, or is larger than those before it
		segment, err := l.Journal.Read(ctx, n)
		if err != nil {
			return nil, err
		}
		u.next++
		r.largest = max(r.largest, segment.Size)
		return segment, nil
	}
	segment := u.fetched[0]
	u.fetched[0] = nil
	u.fetched = u.fetched[1:]
	return segment, nil
}

// fetch gets the next segments of the lanes that have none in hand. The lanes share
// the number of calls and the bytes evenly.
func (r *Reader) fetch(ctx context.Context) error {
	var unread, empty []*upcoming
	for _, u := range r.lanes {
		if u.next <= u.last {
			unread = append(unread, u)
		}
		if u.next <= u.last && len(u.fetched) == 0 {
			empty = append(empty, u)
		}
	}
	if len(empty) == 0 {
		return nil
	}
	bytesEach := readAheadBytes / len(unread)
	count := min(max(r.Instance.Tuning.ReadAhead/len(unread), 1), bytesEach/max(r.largest, 1))
	if count == 0 {
		r.largest -= r.largest / 8 // one large segment must not end reading ahead for good
		return nil
	}

	const headroom = 2 // a segment may be this much larger than its share
	err := parallel.Each(r.Instance.Tuning.Workers, empty, func(_ int, u *upcoming) (err error) {
		wanted := int(min(int64(count), u.last-u.next+1))
		u.fetched, err = u.lane.Journal.ReadRun(ctx, u.next, wanted, headroom*bytesEach/count)
		u.next += int64(len(u.fetched))
		return err
	})
	r.largest = 0
	for _, u := range empty {
		for _, segment := range u.fetched {
			r.largest = max(r.largest, segment.Size)
		}
	}
	return err
}
