// Package analytic computes the functions that give each row a value from the
// rows before it.
//
// Each function has a [Constructor], such as [NewLag], which its entry in the
// function table names. The engine keeps one [Series] for each key of PARTITION BY,
// and evaluates the arguments, so the package knows nothing of plans or expressions.
package analytic

import (
	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A Call is what all the series of one call in a query share.
type Call struct {
	// Duration is how far back a row counts. A row exactly that old still does.
	Duration  value.Time
	Constants []value.Value   // the arguments that are literals
	Pool      *aggregate.Pool // of an aggregate function with OVER

	verdict [4]value.Value // room for the record that a detector gives
}

// A Constructor makes an empty series for a call.
type Constructor func(*Call) Series

// A Series is what a function keeps of one partition. There can be millions, so
// one that can do without holds no pointer to its Call.
type Series interface {
	// Step takes a row and returns its result, which is valid until the call's next Step.
	// args is nil if the row fails WHEN. found is false if the call's default applies.
	Step(c *Call, now value.Time, args []value.Value) (v value.Value, found bool, err error)
	Encode(dst []byte) []byte
	// Decode fills an empty series with what Encode wrote.
	Decode(r *wire.Reader)
	// Release gives back what the garbage collector cannot take.
	Release()
	// Size estimates its memory, apart from the call's pool.
	Size() int
}

// A timed is something that a series keeps, with the time of its row.
type timed[T any] struct {
	time value.Time
	item T
}

// timedValueBytes is the width of a timed value.
const timedValueBytes = 8 + value.Width

// firstIsExpired reports whether the oldest of some items is too old to count.
func firstIsExpired[T any](items []timed[T], now, duration value.Time) bool {
	return len(items) > 0 && now-items[0].time > duration
}
