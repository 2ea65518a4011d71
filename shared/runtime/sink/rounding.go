package sink

import (
	"math"
	"strconv"
	"strings"

	"sluice/shared/query/value"
)

// postgresEpoch is 1 January 2000, from which PostgreSQL counts.
const postgresEpoch = 10957 * day

// round returns the instant that a column keeps. text is the instant as it was written, or empty.
// It can have digits that are finer than a tick, which parsing drops.
func (t *Type) round(instant value.Time, text string) value.Time {
	step := ticksPerDigit[t.Scale]
	switch t.Rounding {
	case To300ths:
		return roundTo300ths(instant)
	case ToMinute:
		// SQL Server makes a datetime first, which is why 29.999 seconds round up.
		return roundTo(roundTo300ths(instant), minute)
	case AsPostgres:
		return roundAsPostgres(instant, text, step)
	}
	if step > 1 {
		return roundTo(instant, step)
	}
	if digits := fractionOf(text); len(digits) > maxScale && digits[maxScale] >= '5' {
		return instant + 1
	}
	return instant
}

func floorTo(instant, step value.Time) value.Time { return instant - (instant%step+step)%step }

// roundTo gives a half to the later step.
func roundTo(instant, step value.Time) value.Time { return floorTo(instant+step/2, step) }

// roundTo300ths returns the nearest 300th of a second as SQL Server shows it: in milliseconds that end in 0, 3 or 7.
func roundTo300ths(instant value.Time) value.Time {
	const second, millisecond = value.TicksPerSecond, value.TicksPerSecond / 1000
	whole := floorTo(instant, second)
	steps := roundTo((instant-whole)*300, second) / second
	return whole + roundTo(steps*second/300, millisecond)
}

// roundAsPostgres rounds twice, as PostgreSQL does. It reads the fraction as a double and gives a half to the even
// microsecond. Then it rounds to the column's step, with halves away from its epoch.
func roundAsPostgres(instant value.Time, text string, step value.Time) value.Time {
	const microsecond = value.TicksPerSecond / 1_000_000
	whole := floorTo(instant, value.TicksPerSecond)
	fraction := float64(instant-whole) / value.TicksPerSecond
	if digits := fractionOf(text); len(digits) > maxScale {
		fraction, _ = strconv.ParseFloat("0."+digits, 64)
	}
	sinceEpoch := whole - postgresEpoch + value.Time(math.RoundToEven(fraction*1e6))*microsecond
	if sinceEpoch < 0 {
		return postgresEpoch - roundTo(-sinceEpoch, step)
	}
	return postgresEpoch + roundTo(sinceEpoch, step)
}

// fractionOf returns the digits of a time's seconds that are after the point.
func fractionOf(text string) string {
	_, clock, _ := strings.Cut(text, ":")
	point := strings.IndexAny(clock, ".,")
	if point < 0 {
		return ""
	}
	fraction := clock[point+1:]
	afterDigits := strings.TrimLeft(fraction, "0123456789")
	return fraction[:len(fraction)-len(afterDigits)]
}
