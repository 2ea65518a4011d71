package filerun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// An output is one statement's share of a run.
type output struct {
	*engine.Statement
	run     *run
	index   int
	summary Output
	counts  []int64 // of the rows out of each operator
	tallies
	err error // of the spool

	merge      *engine.Merge
	spool      spool
	timelines  map[int]*timeline // by input
	disordered bool              // an event came too late, so the rows are void
}

// A timeline is the times of one input's chunks.
type timeline struct {
	earliest  []value.Time // of each chunk so far
	bounds    []value.Time // from an earlier reading: the earliest time after each chunk
	watermark value.Time
}

// patience is how many chunks may be out of order before a second reading is needed.
const patience = 4

func (t *timeline) add(earliest value.Time) {
	t.earliest = append(t.earliest, earliest)
	switch n := len(t.earliest); {
	case n <= len(t.bounds):
		t.watermark = t.bounds[n-1]
	case n >= patience:
		if guess := slices.Min(t.earliest[n-patience:]); guess != value.MaxTime {
			t.watermark = max(t.watermark, guess)
		}
	}
}

func (r *run) newOutput(index int) *output {
	s := r.Statements[index]
	o := &output{Statement: s, run: r, index: index, summary: Output{Name: s.Output}, spool: spool{scratch: &r.scratch}}
	if s.Stateful {
		o.merge, o.timelines = s.NewMerge(r.table), map[int]*timeline{}
		for _, input := range s.Inputs {
			o.timelines[input] = &timeline{watermark: value.MinTime}
		}
	}
	return o
}

// withHindsight gives a new output the exact watermarks that o has learnt.
func (o *output) withHindsight(next *output) *output {
	for input, t := range o.timelines {
		after := value.MaxTime
		for i, earliest := range slices.Backward(t.earliest) {
			t.earliest[i], after = after, min(after, earliest)
		}
		next.timelines[input].bounds = t.earliest
	}
	return next
}

// take has the results of an input's chunks in order.
func (o *output) take(input int, r *result) error {
	o.add(r.tallies)
	if !o.Stateful {
		o.summary.Rows += int64(len(r.rows.Ends))
		_, err := o.Write(r.rows.Lines)
		return err
	}
	o.timelines[input].add(r.earliest)
	if o.disordered || !o.merge.Accepts(r.earliest) {
		o.disordered, o.merge = true, nil
		return nil
	}
	start := 0
	for _, cut := range r.cuts {
		if err := o.merge.Add(input, cut.partition, r.data[start:cut.end]); err != nil {
			return err
		}
		start = cut.end
	}
	return o.advance()
}

// end notes that an input has no more chunks.
func (o *output) end(input int) error {
	if o.merge == nil {
		return nil
	}
	o.timelines[input].watermark = value.MaxTime
	return o.advance()
}

func (o *output) advance() error {
	watermark := value.MaxTime
	for _, t := range o.timelines {
		watermark = min(watermark, t.watermark)
	}
	o.merge.Advance(watermark, o)
	return o.err
}

func (o *output) Write(lines []byte) (int, error) {
	if len(lines) == 0 {
		return 0, nil
	}
	return len(lines), o.run.emit(o.index, lines)
}

func (o *output) Row(_ value.Time, json []byte) {
	o.summary.Rows++
	o.err = cmp.Or(o.err, o.spool.add(json))
}

func (o *output) SetAside(t value.Time, _ []byte, err error) {
	o.note(err, func() string { return fmt.Sprintf("the row stamped %s, for %s", t.AppendISO(nil), o.Output) })
}

func (o *output) addCounts(counts []int64) {
	if o.counts == nil {
		o.counts = make([]int64, len(counts))
	}
	for i, n := range counts {
		o.counts[i] += n
	}
}

// finish releases the rows that were held back, and adds to the report.
func (o *output) finish() error {
	if o.disordered {
		return errors.New("an input changed while it was being read")
	}
	if o.run.options.CountRows {
		o.counts = append(o.counts, make([]int64, len(o.Operators())-len(o.counts))...)
		if o.merge != nil {
			o.addCounts(o.merge.RowCounts())
		}
		for _, table := range o.run.tables {
			o.addCounts(table.RowCounts(o.Statement))
		}
		o.summary.Plan = countedPlan(o.Operators(), o.counts)
	}
	report := o.run.report
	report.Outputs = append(report.Outputs, o.summary)
	report.SetAside.add(o.setAside)
	report.Dropped.add(o.dropped)
	report.Adjusted += o.adjusted
	return o.spool.writeTo(o)
}
