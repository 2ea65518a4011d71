package merge

import (
	"bytes"
	"fmt"
	"hash/fnv"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/driver"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
)

// A statement is one flow's operators, and what they have given since the last commit.
type statement struct {
	flow       *flow.Flow
	id         string
	generation int64
	merge      *driver.Merge
	bounds     flow.Bounds
	committed  value.Time // rows below it are in a commit already

	rows    state.RowWriter
	letters []*deadletter.Letter
	repeats map[string]int // how many letters have each name
}

func newStatement(job *flow.Job, f *flow.Flow, generation *state.Generation, tables engine.Tables) *statement {
	s := &statement{flow: f, id: f.ID(generation), generation: generation.Number, bounds: job.BoundsOf(f, generation)}
	s.merge = driver.NewMerge(f.Statement, tables, s)
	return s
}

func (s *statement) gives(t value.Time) bool { return t >= s.committed && s.bounds.Holds(t) }

// Row implements [driver.Output].
func (s *statement) Row(t value.Time, json []byte) {
	if s.gives(t) {
		s.rows.Add(&state.Row{Data: json, Time: t})
	}
}

// SetAside implements [driver.Output]. The row has no position, so its letter is
// named by what it holds, and equal rows are numbered.
func (s *statement) SetAside(t value.Time, row []byte, cause error) {
	if !s.gives(t) {
		return
	}
	letter := &deadletter.Letter{
		Stage:      deadletter.Step,
		Reason:     cause.Error(),
		Outputs:    []string{s.flow.Name},
		Generation: s.generation,
		Source:     flow.MergeSource,
		Enqueued:   t.Std(),
		Row:        bytes.Clone(row),
		RowTime:    t.Std(),
	}
	digest := fnv.New64a()
	digest.Write(row)
	name := fmt.Sprintf("%s_%x", letter.Name(), digest.Sum64())
	if s.repeats == nil {
		s.repeats = map[string]int{}
	}
	s.repeats[name]++
	letter.ID = fmt.Sprintf("%s_%d", name, s.repeats[name])
	s.letters = append(s.letters, letter)
}

// Dropped implements [driver.Output].
func (*statement) Dropped(value.Time, error) {}

func (s *statement) pendingBytes() int { return s.rows.Bytes() + len(s.letters)*flow.RowOverhead }

// forgetCommitted follows a commit.
func (s *statement) forgetCommitted() {
	s.rows.Reset()
	s.letters = nil
	s.repeats = nil
}
