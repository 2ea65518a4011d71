package value

import (
	"math"
	"time"
)

// Time is an instant in UTC, in ticks of 100 ns since the Unix epoch: the
// precision of ASA's datetime.
type Time int64

// MinTime and MaxTime lie outside every datetime, with room to add or take
// off any duration without overflow.
const (
	MinTime Time = math.MinInt64 / 2
	MaxTime Time = math.MaxInt64 / 2
)

// FirstTime and LastTime are the ends of datetime's range: the years 1 to 9999.
const (
	FirstTime Time = -62135596800 * TicksPerSecond
	LastTime  Time = 253402300800*TicksPerSecond - 1
)

// TicksPerSecond is the number of ticks in one second.
const TicksPerSecond = 10_000_000

const (
	ticksPerMillisecond = TicksPerSecond / 1000
	tick                = time.Second / TicksPerSecond
)

// TimeOf drops what is finer than a tick.
func TimeOf(t time.Time) Time {
	return Time(t.Unix()*TicksPerSecond + int64(t.Nanosecond())/int64(tick))
}

// Std returns the same instant as the standard library has it, in UTC.
func (t Time) Std() time.Time {
	return time.Unix(int64(t/TicksPerSecond), int64(t%TicksPerSecond)*int64(tick)).UTC()
}

// Add returns t moved by d.
func (t Time) Add(d time.Duration) Time { return t + Time(d/tick) }
