package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/shared/app/host"
	"sluice/shared/app/job"
	"sluice/shared/query/engine"
	"sluice/shared/runtime/stream"
)

// A Function is one input of one job, as its trigger calls it.
type Function struct {
	Name  string
	Job   *Job
	input int // in the program
}

// Function returns the Event Hub function with that name.
func (a *App) Function(name string) (Function, error) {
	var names []string
	for _, j := range a.Jobs() {
		for i, in := range j.Inputs {
			names = append(names, j.Function(i))
			if strings.EqualFold(j.Function(i), name) {
				input := slices.IndexFunc(j.Program.Inputs, func(read *engine.Input) bool { return strings.EqualFold(read.Name, in.Name) })
				return Function{j.Function(i), j, input}, nil
			}
		}
	}
	return Function{}, unknown("function", name, names)
}

// Input returns the settings of the function's input.
func (f Function) Input() job.Input { return f.Job.Input(f.input).Config }

// NeedsMetadata reports whether a batch needs more than bodies and positions.
func (f Function) NeedsMetadata() bool {
	return f.Job.Program.Inputs[f.input].ReadsMetadata || f.Input().Capture != nil
}

// Deliver returns nil once the batch is durable.
func (f Function) Deliver(ctx context.Context, batch *stream.Batch) error {
	if batch.Partition == "" {
		return errors.New("the request names no partition, as a manual run does; send test events to the hub, or to /api/ingest")
	}
	if err := f.Job.Pipeline.Process(ctx, f.input, batch); err != nil {
		return fmt.Errorf("partition %s: %w", batch.Partition, err)
	}
	f.Job.settleSoon()
	return nil
}

// A Pacer spaces out one partition's batches, so that they are larger and the
// store is called less.
type Pacer struct {
	began   time.Time // the last batch
	Replied time.Time // to that batch
}

// Hold sets when to reply to a batch: later, if it came soon after the last and
// is not full.
func (p *Pacer) Hold(pace time.Duration, began, done time.Time, events int) {
	reply := done
	if events < host.MaxBatch && began.Sub(p.Replied) < pace/2 {
		// A full batch is followed at once by a tiny one, so stop short of it.
		nearlyFull := began.Sub(p.began) * (host.MaxBatch * 95 / 100) / time.Duration(max(events, 1))
		if held := began.Add(min(pace, nearlyFull)); held.After(done) {
			reply = held
		}
	}
	p.began, p.Replied = began, reply
}

// Pace waits as the partition's Pacer says. An embedded hub is not paced.
func (f Function) Pace(ctx context.Context, partition string, events int, began time.Time) {
	j, key := f.Job, f.Name+"/"+partition
	if j.app.Services.Embedded(f.Input().Connection) {
		return
	}
	j.mu.Lock()
	pacer := j.pacers[key]
	pacer.Hold(j.Pace, began, time.Now(), events)
	j.pacers[key] = pacer
	j.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(pacer.Replied)):
	}
}

// settleSoon has the pipeline finish what a batch put off, in case none follows.
// If the process ends first, the next tick delivers the rows.
func (j *Job) settleSoon() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.settling != nil || j.stopped {
		return
	}
	j.settling = time.AfterFunc(j.Pipeline.Tuning.Linger, func() {
		j.mu.Lock()
		j.settling = nil
		j.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := j.Pipeline.Settle(ctx); err != nil {
			j.Pipeline.Log.Warn("results are delayed", "error", err)
		}
	})
}
