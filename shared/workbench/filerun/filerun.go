// Package filerun runs a query over files, to their end.
//
// It uses the lanes and merges of a live job. A file has no watermark, so a run
// assumes that it is in time order and frees state as it goes. If a statement
// then meets an event that is too old, the files are read once more with the
// watermarks that the first reading found. Start at [Prepare].
package filerun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"sluice/shared/format"
	"sluice/shared/query/diag"
	"sluice/shared/query/engine"
	"sluice/shared/query/plan"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A Config is a query and the files for it. Names match in any letter case.
type Config struct {
	File, Query        string // the name, for messages, and the text
	Inputs, References map[string][]File
	// Options need not list the references. If Time is enabled, each event's
	// EventEnqueuedUtcTime is its arrival and its PartitionId its partition.
	// Otherwise all events arrive together, at the start of 1970.
	Options engine.Options
}

// A Query is compiled, and has a file for everything that it reads.
type Query struct {
	*engine.Program
	inputs     []input
	references [][]File
	options    engine.Options
	warnings   diag.List
}

type input struct {
	*engine.Input
	files                      []File
	arrivalSlot, partitionSlot int
}

// Prepare compiles a query, and matches its sources to the files.
func Prepare(c Config) (*Query, error) {
	c.Options.References = slices.Concat(c.Options.References, slices.Sorted(maps.Keys(c.References)))
	program, err := engine.Compile(c.File, c.Query, c.Options)
	if err != nil {
		return nil, err
	}
	q := &Query{Program: program, options: c.Options, warnings: slices.Clone(program.Warnings)}
	var mistakes diag.List
	find := func(source *engine.Input, among map[string][]File, flag string) []File {
		names := slices.Sorted(maps.Keys(among))
		if i := slices.IndexFunc(names, func(name string) bool { return value.SameName(name, source.Name) }); i >= 0 {
			return among[names[i]]
		}
		mistakes.Addf(source.Pos, "there is no step named %s, and no file for it", source.Name).
			Hint("pass --%s %s=PATH", flag, source.Name).Suggest(source.Name, append(names, program.Steps...))
		return nil
	}
	for _, source := range program.Inputs {
		in := input{Input: source, files: find(source, c.Inputs, "input")}
		if c.Options.Time.Enabled {
			in.arrivalSlot, in.partitionSlot = source.Shape.Slot(plan.EnqueuedTime), source.Shape.Slot(plan.PartitionID)
		}
		q.inputs = append(q.inputs, in)
	}
	for _, source := range program.References {
		q.references = append(q.references, find(&source.Input, c.References, "reference"))
	}
	for _, s := range program.Statements {
		if s.Lookback > 0 && len(s.ByArrival) > 0 && !c.Options.Time.Enabled && !c.Options.SystemColumns {
			source := program.Inputs[s.ByArrival[0]]
			q.warnings.Addf(source.Pos, "%s has no TIMESTAMP BY, so all the events of a file have one timestamp", source.Name).
				Hint("add TIMESTAMP BY, or pass --late-arrival 5s to take each event's EventEnqueuedUtcTime")
		}
	}
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return q, nil
}

// An Emit takes rows of the statement with that index, as JSON lines. The bytes
// are borrowed, and a line may be split between two calls.
type Emit func(statement int, lines []byte) error

// Run reads the files to their end. A bad event is counted in the report, and
// is no error.
func (q *Query) Run(ctx context.Context, emit Emit) (*Report, error) {
	r := &run{Query: q, emit: emit, inputs: slices.Clone(q.inputs), report: &Report{Warnings: slices.Clone(q.warnings)}}
	defer r.scratch.remove()
	for i, reference := range q.References {
		table, err := r.loadTable(reference, q.references[i])
		if err != nil {
			return nil, err
		}
		r.tables = append(r.tables, table)
	}
	var outputs []*output
	for i, s := range q.Statements {
		outputs = append(outputs, r.newOutput(i))
		if s.Stateful {
			if err := r.allowRereading(s); err != nil {
				return nil, err
			}
		}
	}
	if err := r.pass(ctx, outputs, true); err != nil {
		return nil, err
	}
	r.warnOfGuesses()
	var again []*output
	for i, o := range outputs {
		if o.disordered {
			outputs[i] = o.withHindsight(r.newOutput(i))
			again = append(again, outputs[i])
		}
	}
	if err := r.pass(ctx, again, false); err != nil {
		return nil, err
	}
	for _, o := range outputs {
		if err := o.finish(); err != nil {
			return nil, err
		}
	}
	return r.report, nil
}

// A run is one execution of a query.
type run struct {
	*Query
	emit    Emit
	inputs  []input
	tables  []*engine.Table
	scratch scratch
	report  *Report
	guesses []*guess
}

func (r *run) table(reference int, _ value.Time) *engine.Table { return r.tables[reference] }

func (r *run) allowRereading(s *engine.Statement) error {
	for _, i := range s.Inputs {
		files := slices.Clone(r.inputs[i].files)
		for j := range files {
			var err error
			files[j], err = r.scratch.rereadable(files[j])
			if err != nil {
				return err
			}
		}
		r.inputs[i].files = files
	}
	return nil
}

func (r *run) loadTable(reference *engine.Reference, files []File) (*engine.Table, error) {
	var rows [][]value.Value
	census := newCensus(&reference.Input)
	for _, file := range files {
		err := file.Each(reference.Shape, func(slots []value.Value) {
			census.see(slots)
			rows = append(rows, value.ArrayOf(slots).Clone().Items())
		})
		if err != nil {
			return nil, err
		}
	}
	r.warnOfAbsent(census)
	table, err := reference.NewTable(rows)
	if err == nil && table.Skipped > 0 {
		r.report.SetAside.add(Tally{int64(table.Skipped), []string{table.Reason.Error()}})
	}
	return table, err
}

// Each calls visit with the slots of each event, and stops at one that is bad.
func (f File) Each(shape *shape.Shape, visit func(slots []value.Value)) error {
	opened, err := f.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	for reader := format.NewReader(opened, shape, f.Options); ; {
		slots, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		visit(slots)
	}
}
