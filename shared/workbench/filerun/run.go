package filerun

import (
	"context"
	"slices"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// An Emit takes rows of the statement with that index, as JSON lines. The bytes
// are borrowed, and a line may be split between two calls.
type Emit func(statement int, lines []byte) error

// Run reads the files to their end. A bad event is counted in the report, and
// is no error.
func (q *Query) Run(ctx context.Context, emit Emit) (*Report, error) {
	report := &Report{Warnings: slices.Clone(q.warnings)}
	r := &run{Query: q, emit: emit, inputs: slices.Clone(q.inputs), report: report}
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
	builder := reference.NewTableBuilder()
	census := newCensus(&reference.Input)
	for _, file := range files {
		err := file.Each(reference.Shape, func(slots []value.Value) {
			census.see(slots)
			builder.Add(slots)
		})
		if err != nil {
			return nil, err
		}
	}
	r.warnOfAbsent(census)
	table, err := builder.Table()
	if err == nil && table.Skipped > 0 {
		r.report.SetAside.add(Tally{int64(table.Skipped), []string{table.Reason.Error()}})
	}
	return table, err
}
