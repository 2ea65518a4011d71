package engine

import (
	"errors"
	"fmt"
	"time"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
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

	// The watermark is the later of these two.
	ordered value.Time // the newest event's time minus the out-of-order tolerance
	floor   value.Time // the earliest time that an event which has yet to arrive can be given

	counts Counts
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
		earliest := arrival.Add(-c.LateArrival)
		if c.LateArrival >= 0 && t < earliest {
			c.counts.Late++
			if c.Drop {
				return t, c.drop(t, "before its arrival", arrival-t)
			}
			t = earliest
		}
	}
	if t < c.watermark() {
		c.counts.OutOfOrder++
		// An event that is only below the floor broke no policy: its partition was thought to be quiet.
		if c.Drop && t < c.ordered {
			newest := c.ordered.Add(c.OutOfOrder)
			return t, c.drop(t, "before the newest event", newest-t)
		}
		t = c.watermark()
	}
	return t, nil
}

func (c *clock) drop(t value.Time, where string, by value.Time) error {
	c.counts.Dropped++
	const twoCenturies = 200 * 365 * 24 * 60 * 60 * value.TicksPerSecond // a time.Duration holds little more
	gap := plan.Duration(min(by, twoCenturies))
	return fmt.Errorf("%w: its time %s is %v %s", ErrDropped, t.AppendISO(nil), gap, where)
}

// accept notes that an event stamped t was taken.
func (c *clock) accept(t value.Time) {
	if c.Enabled && !c.byArrival && !c.byKey {
		c.ordered = max(c.ordered, t.Add(-c.OutOfOrder))
	}
}

func (c *clock) encode() []byte {
	b := wire.AppendInt([]byte{formatVersion}, c.ordered)
	return wire.AppendInt(b, c.floor)
}

// decode reads what encode wrote. With no bytes, or after an error, the clock is that of a new partition.
func (c *clock) decode(state []byte) error {
	c.reset()
	if len(state) == 0 {
		return nil
	}
	r := wire.Reader{Rest: state[1:]}
	ordered := value.Time(r.Int())
	floor := value.Time(r.Int())
	if state[0] != formatVersion || r.Err != nil || r.More() {
		return wire.ErrDamaged
	}
	c.ordered, c.floor = ordered, floor
	return nil
}
