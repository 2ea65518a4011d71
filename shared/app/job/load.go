package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/diag"
)

// FunctionsDir is the folder of an app that holds its jobs.
const FunctionsDir = "functions"

// LoadAll loads every job of the app in dir, in the order of their names. It
// returns those that are right, and the mistakes of the others.
func LoadAll(dir string) ([]*Job, error) {
	root := filepath.Join(dir, FunctionsDir)
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s; give the app's folder with --app, or make an app with 'sluice init'", root)
	} else if err != nil {
		return nil, err
	}
	var jobs []*Job
	var errs []error
	for _, entry := range entries {
		folder := filepath.Join(root, entry.Name())
		if !isJob(folder) {
			continue // a function that is not a job
		}
		if job, err := Load(folder); err != nil {
			errs = append(errs, err)
		} else {
			jobs = append(jobs, job)
		}
	}
	return jobs, errors.Join(append(errs, CheckTogether(jobs))...)
}

func isJob(dir string) bool {
	return slices.ContainsFunc([]string{ConfigFile, QueryFile}, func(file string) bool {
		_, err := os.Stat(filepath.Join(dir, file))
		return err == nil
	})
}

// Load reads the job in a folder, which gives it its name. It reports every
// mistake, each with its file and line.
func Load(dir string) (*Job, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	config, err := format.ReadText(filepath.Join(dir, ConfigFile))
	if err != nil {
		return nil, err
	}
	job, err := Parse(filepath.Base(absolute), dir, string(config))
	if err != nil {
		return nil, err
	}
	query, err := format.ReadText(job.QueryPath())
	if err != nil {
		return nil, err
	}
	job.Query = string(query)
	job.UDFs, err = ReadUDFs(filepath.Join(dir, "udf"))
	return job, err
}

// Parse reads the text of a job.yaml.
func Parse(name, dir, config string) (*Job, error) {
	job := &Job{
		Name: name, Dir: dir,
		Time:  TimePolicy{LateArrival: Tolerance(5 * time.Second), OnLate: "adjust"},
		Start: StartBeginning, Pace: 10 * time.Second, Compatibility: "1.2",
		source: &diag.Source{Name: filepath.Join(dir, ConfigFile), Text: config},
	}
	var mistakes diag.List
	job.decode(&mistakes)
	if len(mistakes) == 0 {
		job.complete(&mistakes)
	}
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return job, nil
}

// ReadUDFs returns the source of each function in a folder, by name.
func ReadUDFs(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	udfs := map[string]string{}
	for _, entry := range entries {
		if ending := filepath.Ext(entry.Name()); strings.EqualFold(ending, ".js") {
			source, err := format.ReadText(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			udfs[strings.TrimSuffix(entry.Name(), ending)] = string(source)
		}
	}
	return udfs, err
}

// QueryPath is the path of the job's query.
func (j *Job) QueryPath() string { return filepath.Join(j.Dir, QueryFile) }

// Function is the name of the function that the i-th input triggers.
func (j *Job) Function(i int) string {
	if i == 0 {
		return j.Name
	}
	return j.Name + "-" + notInFunctionName.ReplaceAllString(j.Inputs[i].Name, "_")
}

// Index returns the place of the entry with that name in any letter case, as
// queries match names, or -1.
func (n Named[T]) Index(name string) int {
	return slices.IndexFunc(n, func(e Entry[T]) bool { return strings.EqualFold(e.Name, name) })
}

// Names lists the entries' names.
func (n Named[T]) Names() []string {
	names := make([]string, len(n))
	for i, entry := range n {
		names[i] = entry.Name
	}
	return names
}

// Codec says how the input's bodies are written. Load has checked the names.
func (in Input) Codec() format.Options {
	options := format.Options{Format: format.Format(in.Format), Compression: format.Compression(in.Compression)}
	for _, delimiter := range in.Delimiter {
		options.Delimiter = delimiter
	}
	return options
}

// Retention is how long the input's hub keeps an event.
func (in Input) Retention() time.Duration { return time.Duration(in.RetentionDays) * 24 * time.Hour }

// RebuildGroup is the second consumer group, through which the hub is read
// again. The trigger's own admits no other reader.
func (in Input) RebuildGroup() string { return strings.TrimPrefix(in.ConsumerGroup, "$") + "-rebuild" }

// Exists reports whether the job's folder still holds a job.
func (j *Job) Exists() bool { return isJob(j.Dir) }
