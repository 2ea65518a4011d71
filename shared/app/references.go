package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"sluice/shared/app/job"
	"sluice/shared/format"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/reference"
	"sluice/shared/runtime/store"
)

// references returns the program's reference data, and the contents of the
// files among it.
func (j *Job) references(config *pipeline.Config) (set reference.Set, files [][]byte, err error) {
	faults := pipeline.Faults(config.Store, j.Name)
	for _, target := range j.Program.References {
		entry := j.References[j.References.Index(target.Name)]
		from, r := entry.Config, &reference.Reference{Target: target, Format: ReferenceFormat(entry.Config, entry.Config.File+entry.Config.Path)}
		validate := func(data []byte) error {
			_, err := r.Parse(data)
			return err
		}
		report := func(ctx context.Context, cause error) {
			if cause != nil {
				config.Log.Warn("could not refresh reference data", "reference", entry.Name, "error", cause)
			}
			_ = faults.Report(ctx, "reference "+entry.Name, cause, config.Now()) // only the status needs it
		}
		refreshed := &reference.Refreshed{
			Validate: validate, Period: from.Refresh, Store: config.Store, Now: config.Now, Report: report,
			// What another source fixed for a period does not bind this one.
			Prefix: pipeline.Prefix(j.Name) + "/references/" + url.QueryEscape(entry.Name) + "-" + digest(from),
		}
		r.Source = refreshed

		switch {
		case from.File != "":
			path := filepath.Join(j.Dir, from.File)
			data, err := os.ReadFile(path)
			if err == nil {
				err = validate(data)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("reference %s: %s: %w", entry.Name, path, err)
			}
			r.Source, files = reference.File{Name: from.File, Data: data}, append(files, data)
		case from.Query != "":
			refreshed.Fetch = func(ctx context.Context) ([]byte, error) {
				return j.app.Services.QueryRows(ctx, from.Connection, from.Query)
			}
		default:
			container, err := j.app.Services.Container(from.Connection, from.Container)
			if err != nil {
				return nil, nil, fmt.Errorf("reference %s: %w", entry.Name, err)
			}
			refreshed.Fetch = func(ctx context.Context) ([]byte, error) {
				data, err := container.Get(ctx, from.Path)
				if errors.Is(err, store.ErrNotFound) {
					err = fmt.Errorf("container %s has no blob %s", from.Container, from.Path)
				}
				return data, err
			}
			if strings.Contains(from.Path, "{date}") {
				r.Source = &reference.Dated{
					Container: container, Path: from.Path, DateFormat: from.DateFormat, TimeFormat: from.TimeFormat,
					Validate: validate, Now: config.Now, Report: report,
				}
			}
		}
		if config.Guest && from.Connection != "" && j.app.Services.Embedded(from.Connection) {
			// What a laptop holds must not become the deployment's version.
			unset := fmt.Errorf("the app setting %s is not set", from.Connection)
			refreshed.Fetch, r.Source = func(context.Context) ([]byte, error) { return nil, unset }, refreshed
			refreshed.Report = func(context.Context, error) {}
		}
		set = append(set, r)
	}
	return set, files, nil
}

// ReferenceFormat returns the format of the reference data at path.
func ReferenceFormat(r job.Reference, path string) format.Options {
	options := format.OptionsFor(path)
	if r.Format != "" {
		options.Format, _ = format.ParseFormat(r.Format) // job.Load has checked it
	}
	return options
}
