package pipeline

import (
	"context"
	"fmt"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// tables gives the engine its reference data. The engine cannot wait or fail,
// so a version that cannot be had is empty, and err voids the work done on it.
type tables struct {
	ctx context.Context // that of the call which is using the engine
	p   *Pipeline
	err error
}

func (t *tables) use(ctx context.Context, p *Pipeline) { *t = tables{ctx: ctx, p: p} }

func (t *tables) at(reference int, at value.Time) *engine.Table {
	source := t.p.Program.References[reference]
	if t.err == nil {
		table, err := t.p.References.Table(t.ctx, reference, at)
		if err == nil {
			return table
		}
		t.err = fmt.Errorf("reference %s: %w", source.Name, err)
	}
	empty, _ := source.NewTable(nil) // only a row can be wrong
	return empty
}
