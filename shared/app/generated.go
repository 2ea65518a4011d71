package app

import (
	"errors"
	"path/filepath"
	"slices"

	"sluice/shared/app/generate"
	"sluice/shared/app/job"
	"sluice/shared/connect/sqltable"
)

// Generate brings up to date the files that follow from the jobs of the app in
// dir, and returns the paths of those that it wrote.
func Generate(dir string) ([]string, error) {
	jobs, err := Load(dir)
	if err != nil {
		return nil, err
	}
	files, err := Generated(jobs)
	if err != nil {
		return nil, err
	}
	written, err := generate.Write(dir, files)
	if err != nil {
		return nil, err
	}
	return written, generate.Prune(dir, files)
}

// Generated returns every file that follows from the jobs.
func Generated(jobs []*Compiled) (generate.Files, error) {
	files, err := generate.FunctionFiles(Jobs(jobs))
	if err != nil {
		return nil, err
	}
	for _, c := range jobs {
		for _, s := range c.Program.Statements {
			out := c.Output(s)
			if ending, text := Definition(c.Name, out.Name, out.Config, s.Columns, s.Star); ending != "" {
				path := filepath.Join(job.FunctionsDir, c.Name, "tables"+ending)
				if files[path] != nil {
					files[path] = append(files[path], '\n')
				}
				files[path] = append(files[path], text...)
			}
		}
	}
	return files, errors.Join(
		files.AddJSON(generate.ParametersFile, generate.NewParameters(generate.NeedsOf(Jobs(jobs)).Values())),
		files.AddJSON(filepath.Join(job.FunctionsDir, job.SchemaFile), job.Schema()))
}

// Preparation returns the statements that ready a SQL connection's database for user.
func Preparation(jobs []*Compiled, connection, user string) []string {
	var statements []string
	for _, c := range jobs {
		for _, s := range c.Program.Statements {
			out := c.Output(s)
			if kind := out.Config.Type; out.Config.Connection != connection || kind != job.OutputSQL && kind != job.OutputPostgres {
				continue
			}
			for _, statement := range sqltable.Preparation(newOutputSpec(c.Name, out.Name, out.Config, s.Columns, s.Star).sqlConfig(), user) {
				if !slices.Contains(statements, statement) {
					statements = append(statements, statement)
				}
			}
		}
	}
	return statements
}
