package instance

import (
	"context"
	"time"

	"sluice/shared/query/value"
)

// EarlierLetters knows which events or rows of one source an earlier try made
// dead letters of. It serves one goroutine, and the zero value has made no try.
//
// A query or a table can be mended between a try and its retry. The row would
// then land, and land again when its letter is replayed. So a retry does not run
// what is already a dead letter. The store is asked only if there can have been
// an earlier try.
type EarlierLetters struct {
	horizon value.Time // what arrived from then on has had no earlier try
	lastTry value.Time

	from, until value.Time // the span that ids covers
	ids         map[string]bool
}

// Suspect says that anything which arrived before a time may have had an earlier try.
func (e *EarlierLetters) Suspect(before value.Time) {
	*e = EarlierLetters{horizon: max(e.horizon, before), lastTry: e.lastTry}
}

// Begin starts a try at work whose oldest part arrived at a time. Work that has
// waited while this process did nothing may have been tried by another.
func (e *EarlierLetters) Begin(in *Instance, oldest value.Time) {
	longAgo := in.Now().Add(-in.Tuning.Claim)
	if oldest < longAgo && e.lastTry < longAgo {
		e.Suspect(in.LatestArrival())
	}
}

// End ends a try.
func (e *EarlierLetters) End(in *Instance, err error) {
	e.lastTry = in.Now()
	if err != nil {
		e.Suspect(in.LatestArrival())
	}
}

// LatestArrival is a time after all that has arrived so far, by any clock.
func (in *Instance) LatestArrival() value.Time { return in.Now().Add(in.Tuning.Skew) + 1 }

// Covers reports whether Has can answer for what arrived at t.
func (e *EarlierLetters) Covers(t value.Time) bool { return e.from <= t && t < e.until }

// Load makes e cover t.
func (e *EarlierLetters) Load(ctx context.Context, in *Instance, source string, t value.Time) error {
	if t >= e.horizon {
		e.from, e.until, e.ids = e.horizon, value.MaxTime, nil
		return nil
	}
	hour := t.Std().Truncate(time.Hour)
	ids, err := in.Letters.OfHour(ctx, source, hour)
	if err != nil {
		return err
	}
	e.from, e.until = value.TimeOf(hour), value.TimeOf(hour.Add(time.Hour))
	e.ids = ids
	return nil
}

// Any reports whether the covered span has any letter.
func (e *EarlierLetters) Any() bool { return len(e.ids) > 0 }

// Has reports whether there is a letter with that id in the covered span, replayed or not.
func (e *EarlierLetters) Has(id string) bool { return e.ids[id] }
