package instance

import "time"

// A Stopwatch adds up the time that some work runs, apart from its waits. It serves one goroutine.
type Stopwatch struct {
	total   time.Duration
	started time.Time // zero while it is stopped
}

// Run starts the watch, and returns what stops it.
func (s *Stopwatch) Run(clock func() time.Time) (stop func()) {
	s.started = clock()
	return func() {
		s.total += clock().Sub(s.started)
		s.started = time.Time{}
	}
}

// Pause stops the watch if it is running, and returns what lets it go on.
func (s *Stopwatch) Pause(clock func() time.Time) (resume func()) {
	if s.started.IsZero() {
		return func() {}
	}
	s.total += clock().Sub(s.started)
	return func() { s.started = clock() }
}

// Total returns the time that the watch has run, up to its last stop.
func (s *Stopwatch) Total() time.Duration { return s.total }
