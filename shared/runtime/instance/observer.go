package instance

import (
	"time"

	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/state"
)

// An Observer is told what a job does, for metrics. Its methods are called
// from several goroutines, and must not wait.
type Observer interface {
	// Took follows events that are durable. lag is the age of the last.
	Took(job, input, partition string, counts state.Counts, lag time.Duration)
	// Wrote follows a write to a sink. rows are borrowed, and are those that it
	// did not reject; it may have had some already.
	Wrote(job, output string, rows []sink.Row, took time.Duration, err error)
	SetAside(job string, letters int)
	// Merged gives how far an output's watermark is behind the clock.
	Merged(job, output string, delay time.Duration)
}

// Unobserved is the Observer that does nothing.
type Unobserved struct{}

func (Unobserved) Took(string, string, string, state.Counts, time.Duration) {}
func (Unobserved) Wrote(string, string, []sink.Row, time.Duration, error)   {}
func (Unobserved) SetAside(string, int)                                     {}
func (Unobserved) Merged(string, string, time.Duration)                     {}
