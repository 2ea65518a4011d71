package merge

import (
	"bytes"
	"fmt"
	"hash/fnv"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
)

// An output is what one stateful flow has given since the last commit.
type output struct {
	draft      *draft
	flow       *flow.Flow
	id         string
	generation int64
	bounds     flow.Bounds
	committed  value.Time // rows below it are in a commit already

	rows    state.RowWriter
	letters []*deadletter.Letter // that are not stored yet
	failed  int                  // letters, stored or not
	repeats map[string]int       // how many letters have each name
}

func (o *output) gives(t value.Time) bool {
	return t >= o.committed && o.bounds.Holds(t) && o.draft.err == nil
}

// Row implements [driver.Output].
func (o *output) Row(t value.Time, row []byte) {
	if o.gives(t) {
		o.rows.Add(&state.Row{Data: row, Time: t})
		o.draft.grow(len(row))
	}
}

// SetAside implements [driver.Output]. The row has no position, so its letter is
// named by what it holds, and equal rows are numbered.
func (o *output) SetAside(t value.Time, row []byte, cause error) {
	if !o.gives(t) {
		return
	}
	letter := &deadletter.Letter{
		Stage:      deadletter.Step,
		Reason:     cause.Error(),
		Outputs:    []string{o.flow.Name},
		Generation: o.generation,
		Source:     flow.MergeSource,
		Enqueued:   t.Std(),
		Row:        bytes.Clone(row),
		RowTime:    t.Std(),
	}
	digest := fnv.New64a()
	digest.Write(row)
	name := fmt.Sprintf("%s_%x", letter.Name(), digest.Sum64())
	if o.repeats == nil {
		o.repeats = map[string]int{}
	}
	o.repeats[name]++
	letter.ID = fmt.Sprintf("%s_%d", name, o.repeats[name])
	o.letters = append(o.letters, letter)
	o.failed++
	o.draft.grow(len(row) + flow.RowOverhead)
}

// Dropped implements [driver.Output].
func (*output) Dropped(value.Time, error) {}

// addTo puts the rows into a commit.
func (o *output) addTo(next *state.Entry) {
	next.Enqueue(o.flow.Queue, &o.rows)
	o.draft.Outputs.Claim(next, o.flow)
	if o.failed > 0 {
		queue := next.Queues[o.flow.Queue]
		failed := state.NewOutcomes(0, o.failed, next.Merge.Time)
		failed.Streak = -queue.Pending() // these rows are delivered later, and show no mending
		queue.Outcomes = queue.Outcomes.Then(failed)
		next.Queues[o.flow.Queue] = queue
	}
}

// forgetCommitted follows a commit.
func (o *output) forgetCommitted() {
	o.rows.Reset()
	o.failed = 0
	o.repeats = nil
}
