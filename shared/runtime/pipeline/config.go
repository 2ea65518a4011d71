package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/budget"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/store"
)

// A Config is one job with its services.
type Config struct {
	Name       string
	Deployment string // a digest of all that the job computes
	Program    *engine.Program
	Policy     engine.TimePolicy
	Inputs     []flow.Input  // in the order of Program.Inputs
	Outputs    []flow.Output // in the order of Program.Statements
	References flow.References
	Store      store.Store

	// Start is the first output time, or value.MinTime. With StartNow it is
	// when the job first ran instead.
	Start    value.Time
	StartNow bool
	// End, unless it is zero, is the time from which no row is given.
	End value.Time

	// Instance is unique among the processes that can run at once.
	Instance string
	// Guest is for a tool beside a deployment. It never replaces that, and
	// delivers none of its rows: the tool's sinks may be others.
	Guest bool
	// Budget is the memory that the job shares with others. By default it is the process's.
	Budget *budget.Budget
	// Background runs merges, deliveries and heartbeats apart from the calls that start
	// them. If it is nil, they run inside those calls.
	Background instance.Runner

	Tuning   instance.Tuning
	Now      func() time.Time
	Sleep    func(ctx context.Context, d time.Duration) error // by default, by the real clock
	Log      *slog.Logger
	Observer instance.Observer // or nil
}

// Prefix is the folder of the store that holds all of a job's objects.
func Prefix(job string) string { return "jobs/" + job }

// Letters returns a job's dead letters.
func Letters(s store.Store, job string) deadletter.Box {
	return deadletter.Box{Store: s, Prefix: Prefix(job)}
}

// Faults returns the record of what keeps a job waiting.
func Faults(s store.Store, job string) *state.Faults {
	return &state.Faults{Store: s, Prefix: Prefix(job) + "/faults"}
}

func (c *Config) instance() *instance.Instance {
	in := &instance.Instance{
		Job:        c.Name,
		ID:         c.Instance,
		Started:    value.TimeOf(c.Now()),
		Tuning:     c.Tuning,
		Clock:      c.Now,
		Sleep:      c.Sleep,
		Budget:     cmp.Or(c.Budget, budget.Process()),
		Background: c.Background,
		Log:        c.Log,
		Observer:   c.Observer,
		Letters:    Letters(c.Store, c.Name),
		Faults:     Faults(c.Store, c.Name),
	}
	in.Faults.Deployment = c.Deployment
	if in.Sleep == nil {
		in.Sleep = instance.Sleep
	}
	if in.Observer == nil {
		in.Observer = instance.Unobserved{}
	}
	return in
}

func (c *Config) job() *flow.Job {
	job := flow.NewJob(c.Program, c.Inputs, c.Outputs)
	job.Policy = c.Policy
	job.References = c.References
	job.Span = flow.Span{Start: c.Start, StartNow: c.StartNow, End: c.End}
	return job
}
