package jobtest

import (
	"context"
	"errors"
	"fmt"

	"sluice/shared/app"
	"sluice/shared/query/engine"
	"sluice/shared/workbench/examine"
	"sluice/shared/workbench/filerun"
)

// checkOutputs fails if one of the job's outputs would refuse a row that the case gives it.
func (c *Case) checkOutputs(ctx context.Context, program *engine.Program, rows [][]byte) error {
	if c.job == nil {
		return nil
	}
	compiled := &app.Compiled{Job: c.job, Program: program}
	var failures []error
	for i, statement := range program.Statements {
		if c.job.Outputs.Index(statement.Output) < 0 {
			continue // the case has a query of its own
		}
		out := compiled.Output(statement)
		refused, err := examine.Refusals(ctx, out, rows[i])
		if err != nil {
			failures = append(failures, fmt.Errorf("output %s: %w", out.Name, err))
		} else if len(refused) > 0 {
			count, first := filerun.Count(int64(len(refused)), "row"), refused[0]
			failures = append(failures,
				fmt.Errorf("output %s would refuse %s; row %d: %s", out.Name, count, first.Index+1, first.Reason))
		}
	}
	return errors.Join(failures...)
}
