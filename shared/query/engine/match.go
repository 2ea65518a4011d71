package engine

import (
	"cmp"
	"fmt"
	"slices"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/engine/container"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// MaxAttempts limits the unfinished matches of a pattern in one partition.
const MaxAttempts = 100_000

var errTooManyAttempts = fmt.Errorf(
	"more than %d matches are under way in one partition; shorten LIMIT DURATION", MaxAttempts)

// A matcher runs MATCH_RECOGNIZE. Every row is a start. An attempt is one way of matching the rows since
// a start, and the first to complete is its match. So no row is ever held back.
//
// Starts that can no longer differ in their future form a cohort, and a row is tried once for them all.
type matcher struct {
	partitions[*attempts]
	*plan.Match
	node     *plan.Node
	defines  []condition
	args     *exprList // of the trackers
	trackers layout
	next     push
	spare    []*cohort // ended, and kept for their memory

	// These are worked out anew for each row. A row that fails must change nothing,
	// so all cohorts are tried before any is advanced.
	row      []value.Value // its value for each tracker
	isCloned []bool        // for each of row
	tookRow  []bool        // for each tracker: its register holds the row's value
	tried    attemptList   // what the attempts of each cohort become
	steps    []cohortStep  // by cohort
	matches  []match
	measured []value.Value // the trackers of the matches
	futures  container.Table
	future   []byte
}

// A cohortStep is what a row makes of a cohort.
type cohortStep struct {
	from, to  int  // its attempts in matcher.tried
	completes bool // it has one attempt, which is the match of each start
}

type match struct {
	start int64
	at    int // where its trackers begin in matcher.measured
}

func (m *Merge) newMatcher(n *plan.Node, op *plan.Match, next push) *matcher {
	mt := &matcher{Match: op, node: n, next: next}
	mt.isCloned = make([]bool, len(op.Trackers))
	mt.tookRow = make([]bool, len(op.Trackers))
	mt.partitions = partitions[*attempts]{
		merge:    m,
		keys:     m.exprs(op.Partition),
		duration: op.Duration,
		create:   func() *attempts { return &attempts{matcher: mt} },
	}
	for _, define := range op.Defines {
		mt.defines = append(mt.defines, m.condition(define))
	}
	var args []*plan.Expr
	null := &plan.Expr{Op: plan.Constant}
	for _, t := range op.Trackers {
		args = append(args, cmp.Or(t.Arg, null))
		mt.trackers = append(mt.trackers, m.register(t.Column))
	}
	mt.args = m.exprs(args)
	return mt
}

func (mt *matcher) push() error {
	all, err := mt.current()
	if err != nil {
		return err
	}
	if err := mt.readRow(); err != nil {
		return err
	}
	all.expire(mt.merge.now - mt.Duration)
	all.cohorts = append(all.cohorts, mt.newCohort(all.rows, mt.merge.now))
	if err := mt.tryAll(all.cohorts); err != nil {
		all.cohorts = slices.Delete(all.cohorts, len(all.cohorts)-1, len(all.cohorts))
		return err
	}
	all.rows++
	mt.advance(all)
	all.regroup()

	slices.SortFunc(mt.matches, func(a, b match) int { return cmp.Compare(a.start, b.start) })
	for _, m := range mt.matches {
		mt.trackers.load(mt.measured[m.at:])
		mt.merge.emit(mt.node, mt.next)
	}
	return nil
}

// readRow takes the row's value for each tracker, and borrows it.
func (mt *matcher) readRow() error {
	args, err := mt.args.get()
	if err != nil {
		return err
	}
	for i, t := range mt.Trackers {
		switch {
		case args[i].IsNull():
			// A missing value would say that the tracker's variable has had no row.
			args[i] = value.RawNull()
		case t.Sorts():
			args[i], err = aggregate.Sortable(args[i])
			if err != nil {
				return failure(t.Arg.Pos, err)
			}
			if t.Widens && args[i].Kind() == value.Bigint {
				args[i] = args[i].Widen(value.Float)
			}
		}
	}
	mt.row = args
	clear(mt.isCloned)
	return nil
}

// tryAll works out the step of each cohort.
func (mt *matcher) tryAll(cohorts []*cohort) error {
	mt.tried.truncate(0, 0)
	mt.steps = mt.steps[:0]
	open := 0
	for _, c := range cohorts {
		step, err := mt.try(&c.shared.attemptList)
		if err != nil {
			return err
		}
		mt.steps = append(mt.steps, step)
		if !step.completes {
			open += len(c.starts) * (step.to - step.from)
		}
	}
	if open > MaxAttempts {
		return failure(mt.Pos, errTooManyAttempts)
	}
	return nil
}

// try adds to mt.tried each way in which the attempts of a cohort can take the current row.
func (mt *matcher) try(before *attemptList) (cohortStep, error) {
	width := len(mt.trackers)
	from := len(mt.tried.attempts)
	canConverge := len(before.attempts) > 1
	if canConverge {
		mt.futures.Reset()
	}
	for i, a := range before.attempts {
		for _, next := range mt.States[a.state].Next {
			state := &mt.States[next]
			mt.track(before.trackedBy(i, width), state.Variable)
			passes, err := mt.isDefinedAs(state.Variable)
			if err != nil {
				return cohortStep{}, err
			}
			if passes != yes {
				continue
			}
			extended := attempt{state: int32(next), origin: a.origin}
			if state.Final {
				// A start has one match, so its other attempts end here.
				mt.tried.truncate(from, width)
				mt.keep(extended)
				return cohortStep{from: from, to: from + 1, completes: true}, nil
			}
			mt.keep(extended)
			if canConverge {
				mt.dropIfRepeated()
			}
		}
	}
	return cohortStep{from: from, to: len(mt.tried.attempts)}, nil
}

// isDefinedAs tests the current row against a variable's DEFINE. The dot takes any row.
func (mt *matcher) isDefinedAs(variable int) (truth, error) {
	if variable < 0 {
		return yes, nil
	}
	return mt.defines[variable]()
}

// track sets the trackers' registers as they would be if a variable took the row.
func (mt *matcher) track(before []value.Value, variable int) {
	for i, t := range mt.Trackers {
		v := before[i]
		mt.tookRow[i] = false
		switch {
		case t.Function == plan.Classifier:
			var name value.Value
			if variable >= 0 {
				name = value.Text(mt.Variables[variable])
			}
			v = value.ArrayOf(append(slices.Clip(v.Items()), name))
		case t.Variable == variable && replaces(t.Function, mt.row[i], v):
			v = mt.row[i]
			mt.tookRow[i] = true
		}
		*mt.trackers[i] = v
	}
}

// replaces reports whether a tracker takes a new value in place of the one that it holds.
func replaces(function plan.TrackerFunction, v, held value.Value) bool {
	switch {
	case function == plan.Last || held.IsMissing():
		return true
	case function == plan.First || v.IsNull():
		return false
	case held.IsNull():
		return true
	case function == plan.Min:
		return aggregate.Order(v, held) < 0
	}
	return aggregate.Order(v, held) >= 0
}

// keep adds an attempt to mt.tried, with the trackers that are in the registers.
func (mt *matcher) keep(a attempt) {
	outlivesRow := !mt.States[a.state].Final
	mt.tried.attempts = append(mt.tried.attempts, a)
	for i, register := range mt.trackers {
		v := *register
		if outlivesRow && mt.tookRow[i] {
			v = mt.cloneOfRow(i)
		}
		mt.tried.tracked = append(mt.tried.tracked, v)
	}
}

// cloneOfRow returns the row's value for a tracker, in memory that all attempts share.
func (mt *matcher) cloneOfRow(tracker int) value.Value {
	if !mt.isCloned[tracker] {
		mt.row[tracker] = mt.row[tracker].Clone()
		mt.isCloned[tracker] = true
	}
	return mt.row[tracker]
}

// dropIfRepeated takes back the last attempt of mt.tried if a more preferred one of
// its cohort has the same future, and so will match whatever this one would.
func (mt *matcher) dropIfRepeated() {
	last := len(mt.tried.attempts) - 1
	mt.future = mt.appendFuture(mt.future[:0], &mt.tried, last)
	_, isNew := mt.futures.Add(mt.future)
	if !isNew {
		mt.tried.truncate(last, len(mt.trackers))
	}
}

// appendFuture appends all that decides what an attempt can go on to match.
func (mt *matcher) appendFuture(dst []byte, list *attemptList, i int) []byte {
	dst = wire.AppendInt(dst, int(list.attempts[i].state))
	for tracker, v := range list.trackedBy(i, len(mt.trackers)) {
		if mt.Trackers[tracker].Decides {
			dst = v.Encode(dst)
		}
	}
	return dst
}

// advance takes the steps that tryAll worked out, and gathers the matches.
func (mt *matcher) advance(all *attempts) {
	width := len(mt.trackers)
	mt.matches = mt.matches[:0]
	mt.measured = mt.measured[:0]
	for i, c := range all.cohorts {
		step := mt.steps[i]
		shared := c.shared
		shared.attempts = append(shared.attempts[:0], mt.tried.attempts[step.from:step.to]...)
		shared.tracked = append(shared.tracked[:0], mt.tried.tracked[step.from*width:step.to*width]...)
		if step.completes {
			for _, s := range c.starts {
				mt.matches = append(mt.matches, match{start: s.number, at: len(mt.measured)})
				mt.measured = mt.appendTracked(mt.measured, s, 0)
			}
		}
		if step.completes || step.from == step.to {
			mt.release(c)
			all.cohorts[i] = nil
		}
	}
	all.dropEnded()
}
