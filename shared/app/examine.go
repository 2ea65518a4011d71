package app

import (
	"context"
	"fmt"
	"path/filepath"

	"sluice/shared/diag"
	"sluice/shared/filerun"
	"sluice/shared/sample"
)

// Examine returns the job's warnings. If each input has a sample, they include
// the columns that no event of it has. It fails if a sample or a reference file
// cannot be read.
func (c *Compiled) Examine(ctx context.Context) (diag.List, error) {
	config := filerun.Config{
		File: c.QueryPath(), Query: c.Query, Options: EngineOptions(c.Job),
		Inputs: map[string][]filerun.File{}, References: map[string][]filerun.File{},
	}
	config.Options.Time.Enabled = false // a sample has no arrival times
	for _, used := range c.Program.References {
		entry := c.References[c.References.Index(used.Name)]
		path := sample.Path(c.Dir, entry.Name)
		if entry.Config.File != "" {
			path = filepath.Join(c.Dir, entry.Config.File)
		}
		if config.References[entry.Name] = []filerun.File{filerun.Memory("none.json", nil)}; path == "" {
			continue
		}
		files, err := filerun.Files(path)
		if err != nil {
			return nil, fmt.Errorf("reference %s: %w", entry.Name, err)
		}
		files[0].Options, config.References[entry.Name] = referenceFormat(entry.Config, path), files
	}
	for _, in := range c.Inputs {
		path := sample.Path(c.Dir, in.Name)
		if path == "" {
			return c.Program.Warnings, nil
		}
		files, err := filerun.Files(path)
		if err != nil {
			return nil, err
		}
		config.Inputs[in.Name] = files
	}
	query, err := filerun.Prepare(config)
	if err != nil {
		return nil, err
	}
	report, err := query.Run(ctx, func(int, []byte) error { return nil })
	if err != nil {
		return nil, err
	}
	return report.Warnings, nil
}
