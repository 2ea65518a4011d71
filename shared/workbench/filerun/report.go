package filerun

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"sluice/shared/query/diag"
	"sluice/shared/query/engine"
)

// A Report says what a run did. An event counts in SetAside, Dropped and Adjusted
// once for each output that it concerns.
type Report struct {
	Events   int64
	Outputs  []Output // by statement
	SetAside Tally    // what could not be read, or failed an expression
	Dropped  Tally    // by the time policy
	Adjusted int64    // timestamps that the time policy moved
	Warnings diag.List
}

// An Output is what one statement wrote.
type Output struct {
	Name string
	Rows int64
	Plan []Operator // if the options asked to count rows
}

// An Operator is a line of a plan, with the rows that went in and came out.
type Operator struct {
	engine.Operator
	In, Out int64
}

func countedPlan(operators []engine.Operator, counts []int64) []Operator {
	plan := make([]Operator, len(operators))
	for i, op := range operators {
		plan[i] = Operator{Operator: op, Out: counts[i]}
		if op.Inputs == nil {
			plan[i].In = counts[i]
		}
		for _, input := range op.Inputs {
			plan[i].In += counts[input]
		}
	}
	return plan
}

// A Tally counts something, and has the first few reasons.
type Tally struct {
	Count   int64
	Reasons []string
}

const maxReasons = 5

func (t *Tally) note(reason func() string) {
	t.Count++
	if len(t.Reasons) < maxReasons {
		t.Reasons = append(t.Reasons, reason())
	}
}

func (t *Tally) add(other Tally) {
	t.Count += other.Count
	for _, reason := range other.Reasons {
		if len(t.Reasons) < maxReasons && !slices.Contains(t.Reasons, reason) {
			t.Reasons = append(t.Reasons, reason)
		}
	}
}

func (t *Tally) write(to io.Writer, what string) {
	if t.Count > 0 {
		fmt.Fprintf(to, "%s %s:\n  %s\n", Count(t.Count, "event"), what, strings.Join(t.Reasons, "\n  "))
	}
}

// tallies is what became of the events that one statement did not take as they were.
type tallies struct {
	setAside, dropped Tally
	adjusted          int64
}

// note counts all that the time policy refuses as dropped, even an event that is
// too early, which a live job keeps as a dead letter.
func (t *tallies) note(err error, place func() string) {
	tally := &t.setAside
	if errors.Is(err, engine.ErrDropped) {
		tally = &t.dropped
	}
	tally.note(func() string { return place() + ": " + err.Error() })
}

func (t *tallies) add(other tallies) {
	t.setAside.add(other.setAside)
	t.dropped.add(other.dropped)
	t.adjusted += other.adjusted
}

// Problems returns the warnings and what was set aside, as lines for a person.
func (r *Report) Problems() string {
	var text strings.Builder
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "warning: %v\n", warning)
	}
	r.SetAside.write(&text, "set aside")
	r.Dropped.write(&text, "dropped")
	if r.Adjusted > 0 {
		fmt.Fprintf(&text, "the time policy made %s\n", Count(r.Adjusted, "adjustment"))
	}
	return text.String()
}

// Count returns a number with its noun: "1 row", "2 rows".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Explain writes each statement's plan, with an operator's inputs indented below it.
func (r *Report) Explain(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "rows in\trows out\tstage\t  operator\n")
	for _, output := range r.Outputs {
		var write func(i, depth int)
		write = func(i, depth int) {
			op, stage := output.Plan[i], "lane"
			if op.Merged {
				stage = "merge"
			}
			fmt.Fprintf(table, "%d\t%d\t%s\t%s%s\n", op.In, op.Out, stage, strings.Repeat("  ", depth), op.Text)
			for _, input := range op.Inputs {
				write(input, depth+1)
			}
		}
		write(len(output.Plan)-1, 1)
	}
	return table.Flush()
}
