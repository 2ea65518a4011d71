package app

import (
	"context"

	"sluice/shared/diag"
)

// Examine returns the job's warnings.
func (c *Compiled) Examine(context.Context) (diag.List, error) {
	return c.Program.Warnings, nil
}
