package flow

import (
	"context"
	"fmt"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// References gives reference data.
type References interface {
	// Table returns the version in force at that time. It is the same for
	// every instance, and on every retry.
	Table(ctx context.Context, reference int, at value.Time) (*engine.Table, error)
}

// Tables gives the engine its reference data, on one goroutine. The engine
// cannot wait or fail, so a version that cannot be had is empty, and the caller
// must check Err before it keeps any of the work.
type Tables struct {
	Err error

	ctx context.Context // that of the call which is using the engine
	job *Job
}

// Use readies t for one call's work.
func (t *Tables) Use(ctx context.Context, job *Job) { *t = Tables{ctx: ctx, job: job} }

// At is an [engine.Tables].
func (t *Tables) At(reference int, at value.Time) *engine.Table {
	source := t.job.Program.References[reference]
	if t.Err == nil {
		table, err := t.job.References.Table(t.ctx, reference, at)
		if err == nil {
			return table
		}
		t.Err = fmt.Errorf("reference %s: %w", source.Name, err)
	}
	empty, _ := source.NewTable(nil) // only a row can be wrong
	return empty
}
