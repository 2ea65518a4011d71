package engine

import (
	"errors"
	"fmt"
	"time"

	"sluice/shared/query/value"
)

// ErrDropped marks an event that the time policy drops.
var ErrDropped = errors.New("dropped by the time policy")

// MaxEarly is how far an event's time can be ahead of its arrival.
const MaxEarly = 5 * time.Minute

// Counts says how many events the time policy moved or dropped.
type Counts struct{ Late, Early, OutOfOrder, Dropped int64 }

// A clock applies the time policy to the events of one partition.
type clock struct {
	TimePolicy
	byArrival bool // there is no TIMESTAMP BY
	byKey     bool // there is an OVER, and the merge orders each key
	// ordered is the newest event's time less the out-of-order tolerance, and
	// floor is what arrival times rule out.
	ordered, floor value.Time
	counts         Counts
}

func (c *clock) reset() { c.ordered, c.floor = value.MinTime, value.MinTime }

func (c *clock) watermark() value.Time { return max(c.ordered, c.floor) }

// quiet notes that no event will arrive before a time.
func (c *clock) quiet(arrival value.Time) {
	switch {
	case c.byArrival:
		c.floor = max(c.floor, arrival)
	case c.Enabled && c.LateArrival >= 0:
		c.floor = max(c.floor, arrival.Add(-c.LateArrival))
	}
}

// stamp returns the timestamp of an event that says it happened at t.
func (c *clock) stamp(t, arrival value.Time) (value.Time, error) {
	c.quiet(arrival)
	if !c.byArrival {
		if t > arrival.Add(MaxEarly) {
			c.counts.Early++
			return t, c.drop(t, "ahead of its arrival", t-arrival)
		}
		if limit := arrival.Add(-c.LateArrival); c.LateArrival >= 0 && t < limit {
			c.counts.Late++
			if c.Drop {
				return t, c.drop(t, "before its arrival", arrival-t)
			}
			t = limit
		}
	}
	if t < c.watermark() {
		c.counts.OutOfOrder++
		if c.Drop && t < c.ordered {
			return t, c.drop(t, "before the newest event", c.ordered.Add(c.OutOfOrder)-t)
		}
		t = c.watermark()
	}
	return t, nil
}

func (c *clock) drop(t value.Time, where string, by value.Time) error {
	c.counts.Dropped++
	const longest = 200 * 365 * 24 * time.Hour / tick
	return fmt.Errorf("%w: its time %s is %v %s", ErrDropped, t.AppendISO(nil), min(time.Duration(by), longest)*tick, where)
}

// accept notes that an event stamped t was taken.
func (c *clock) accept(t value.Time) {
	if c.Enabled && !c.byArrival && !c.byKey {
		c.ordered = max(c.ordered, t.Add(-c.OutOfOrder))
	}
}
