// Package jobtest runs the tests of a query: events in, rows expected.
//
// A case is a folder, the same folder as one txtar file, or an entry of an ASA
// project's testConfig.json. It runs as sluice query would run it, and a job's
// rows then go through its outputs' checks. Start at [Find].
package jobtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/shared/app/job"
	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/workbench/filerun"
)

// The parts of a case's folder.
const (
	TestsDir     = "tests" // in a job's folder, it holds the cases
	InputsDir    = "inputs"
	ReferenceDir = "reference"
	ExpectedDir  = "expected"
	PolicyFile   = "policy.json"
	IgnoreFile   = "ignore.json" // the columns not to compare, by output
	OptionsFile  = "options.json"
)

// A Case is one test.
type Case struct {
	Suite, Name string
	Config      filerun.Config
	Expected    []Expectation
	// SetAside is how many events the run must set aside, if the case says.
	SetAside *int64

	job *job.Job // nil unless the case is a job's
	dir string   // a folder, where a new expectation can be recorded
	err error    // why it cannot run
	// Microsoft's runner passes a case that requires no output, if its query runs.
	mayExpectNothing bool
}

// An Expectation is the rows of one output, in any order.
type Expectation struct {
	Output string
	Rows   filerun.File
	Ignore []string // columns

	path string // where it can be recorded
}

// A Result says how a case went. It passed if it has no Failure.
type Result struct {
	*Case
	Failure string
	Updated bool
	Took    time.Duration
}

// String gives one line, and below it the failure if there is one.
func (r Result) String() string {
	switch name := r.Suite + "/" + r.Name; {
	case r.Failure != "":
		return "FAIL " + name + "\n" + indent(r.Failure)
	case r.Updated:
		return "PASS " + name + " (recorded)"
	case r.Expected == nil && r.SetAside == nil:
		return "PASS " + name + " (it requires no output)"
	default:
		return "PASS " + name
	}
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}

// Run runs the case. With update it first records the rows of each output that
// differs, or that has no file yet.
func (c *Case) Run(ctx context.Context, update bool) Result {
	start, result := time.Now(), Result{Case: c}
	if err := cmp.Or(c.err, ctx.Err()); err != nil {
		result.Failure = err.Error()
	} else if err := result.run(ctx, update); err != nil {
		result.Failure = err.Error()
	}
	result.Took = time.Since(start)
	return result
}

func (r *Result) run(ctx context.Context, update bool) error {
	query, err := filerun.Prepare(r.Config)
	if err != nil {
		return err
	}
	outputs, report, err := query.RunToMemory(ctx)
	if err != nil {
		return err
	}
	expectations := r.Expected
	if update {
		expectations = r.withNewOutputs(query.Statements)
	}
	if len(expectations) == 0 && r.SetAside == nil && !r.mayExpectNothing {
		return errors.New("the case expects nothing; record its rows with --update")
	}
	failures := []error{r.checkOutputs(ctx, query.Program, outputs)}
	for _, expected := range expectations {
		i := slices.IndexFunc(query.Statements, expected.isFor)
		if i < 0 {
			failures = append(failures, fmt.Errorf("the query has no output %s", expected.Output))
			continue
		}
		err := expected.Check(outputs[i])
		if err != nil && update && expected.path != "" {
			r.Updated, err = true, record(expected.path, outputs[i])
		}
		failures = append(failures, err)
	}
	if r.SetAside != nil && *r.SetAside != report.SetAside.Count {
		want, got := filerun.Count(*r.SetAside, "event"), report.SetAside.Count
		failures = append(failures, fmt.Errorf("expected %s to be set aside, and got %d", want, got))
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("%w\n%s", err, report.Problems())
	}
	return nil
}

func (e Expectation) isFor(s *engine.Statement) bool {
	return value.SameName(s.Output, e.Output) || strings.EqualFold(filerun.FileName(s.Output), e.Output+".json")
}

func (c *Case) withNewOutputs(statements []*engine.Statement) []Expectation {
	all := slices.Clone(c.Expected)
	for _, s := range statements {
		if c.dir != "" && !slices.ContainsFunc(all, func(e Expectation) bool { return e.isFor(s) }) {
			path := filepath.Join(c.dir, ExpectedDir, filerun.FileName(s.Output))
			all = append(all, Expectation{Output: s.Output, Rows: filerun.Path(path), path: path})
		}
	}
	return all
}

func record(path string, lines []byte) error {
	if saved := format.OptionsFor(path).Format; saved != "" && saved != format.JSON {
		return fmt.Errorf("%s is not JSON, so rows cannot be recorded in it", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, lines, 0o644)
}
