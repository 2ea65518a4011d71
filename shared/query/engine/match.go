package engine

import (
	"fmt"
	"slices"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// MaxAttempts limits the unfinished matches of a pattern in one partition.
const MaxAttempts = 100_000

// A matcher runs MATCH_RECOGNIZE. Every row starts an attempt, and the first
// way in which an attempt completes is its match. So no row is ever held back.
type matcher struct {
	partitions[*attempts]
	*plan.Match
	node     *plan.Node
	defines  []condition
	args     *exprs // of the trackers
	trackers layout
	next     push

	unset       []value.Value // the trackers before any row
	kept, final []attempt
	alike       keyTable
	likeness    []byte
}

// An attempt is one way of matching the rows since some start.
type attempt struct {
	start   int64 // the number of its first row in the partition
	time    value.Time
	state   int
	tracked []value.Value // never changed, so attempts can share them
}

// attempts are in the order of their starts, and then the most preferred first.
type attempts struct {
	matcher *matcher
	rows    int64
	open    []attempt
}

func (m *Merge) newMatcher(n *plan.Node, op *plan.Match, next push) *matcher {
	mt := &matcher{Match: op, node: n, next: next, unset: make([]value.Value, len(op.Trackers))}
	mt.partitions = partitions[*attempts]{
		merge: m, keys: m.exprs(op.Partition), duration: op.Duration,
		create: func() *attempts { return &attempts{matcher: mt} },
	}
	for _, define := range op.Defines {
		mt.defines = append(mt.defines, m.condition(define))
	}
	var args []*plan.Expr
	for _, t := range op.Trackers {
		args = append(args, t.Arg)
		if t.Arg == nil {
			args[len(args)-1] = &plan.Expr{Op: plan.Constant}
		}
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
	args, err := mt.arguments()
	if err != nil {
		return err
	}
	now := mt.merge.now
	mt.kept, mt.final = mt.kept[:0], mt.final[:0]
	mt.alike.reset()
	for _, a := range append(all.open, attempt{start: all.rows, time: now, tracked: mt.unset}) {
		if done := len(mt.final) > 0 && mt.final[len(mt.final)-1].start == a.start; !done && now-a.time <= mt.Duration {
			if err := mt.extend(a, args); err != nil {
				return err
			}
		}
	}
	if len(mt.kept) > MaxAttempts {
		return failure(mt.Pos, fmt.Errorf("more than %d matches are under way in one partition; shorten LIMIT DURATION", MaxAttempts))
	}
	all.open = append(all.open[:0], mt.kept...)
	all.rows++
	for _, a := range mt.final {
		mt.trackers.load(a.tracked)
		mt.merge.emit(mt.node, mt.next)
	}
	return nil
}

// arguments returns the row's value for each tracker, in memory of its own.
func (mt *matcher) arguments() ([]value.Value, error) {
	args, err := mt.args.get()
	for i := 0; i < len(args) && err == nil; i++ {
		switch t := mt.Trackers[i]; {
		case args[i].IsNull():
			args[i] = value.RawNull() // a tracker is missing until its variable has a row
		case (t.Function == "MIN" || t.Function == "MAX") && t.Arg.Kind != value.String:
			args[i], err = aggregate.Sortable(args[i])
			err = failure(t.Arg.Pos, err)
		}
		args[i] = args[i].Clone()
	}
	return args, err
}

// extend tries each way in which an attempt can take the row in hand.
func (mt *matcher) extend(a attempt, args []value.Value) error {
	for _, next := range mt.States[a.state].Next {
		state := mt.States[next]
		mt.track(a.tracked, state.Variable, args)
		if state.Variable >= 0 {
			if t, err := mt.defines[state.Variable](); err != nil {
				return err
			} else if t != yes {
				continue
			}
		}
		if !state.Final && !mt.isNew(a.start, next) {
			continue
		}
		extended := attempt{start: a.start, time: a.time, state: next, tracked: make([]value.Value, len(args))}
		for i, register := range mt.trackers {
			extended.tracked[i] = *register
		}
		if state.Final {
			for len(mt.kept) > 0 && mt.kept[len(mt.kept)-1].start == a.start {
				mt.kept = mt.kept[:len(mt.kept)-1]
			}
			mt.final = append(mt.final, extended)
			return nil
		}
		mt.kept = append(mt.kept, extended)
	}
	return nil
}

// track sets the trackers' registers as they would be if a variable took the row.
func (mt *matcher) track(before []value.Value, variable int, args []value.Value) {
	for i, t := range mt.Trackers {
		v, arg := before[i], args[i]
		switch {
		case t.Function == "CLASSIFIER":
			var name value.Value
			if variable >= 0 {
				name = value.Text(mt.Variables[variable])
			}
			v = value.ArrayOf(append(slices.Clip(v.Items()), name))
		case t.Variable != variable:
		case t.Function == "LAST" || v.IsMissing():
			v = arg
		case t.Function == "FIRST" || arg.IsNull():
		case v.IsNull() || (aggregate.Order(arg, v) < 0) == (t.Function == "MIN"):
			v = arg
		}
		*mt.trackers[i] = v
	}
}

// isNew reports whether no more preferred attempt has the same start and future.
func (mt *matcher) isNew(start int64, state int) bool {
	mt.likeness = wire.AppendInt(wire.AppendInt(mt.likeness[:0], start), state)
	for i, t := range mt.Trackers {
		if t.Decides {
			mt.likeness = mt.trackers[i].Encode(mt.likeness)
		}
	}
	_, isNew := mt.alike.add(mt.likeness)
	return isNew
}

func (all *attempts) encode(dst []byte) []byte {
	dst = wire.AppendInt(wire.AppendInt(dst, all.rows), len(all.open))
	for _, a := range all.open {
		dst = value.ArrayOf(a.tracked).Encode(wire.AppendInt(wire.AppendInt(wire.AppendInt(dst, a.start), a.time), a.state))
	}
	return dst
}

func (all *attempts) decode(r *wire.Reader) {
	all.rows = r.Int()
	for range r.Count() {
		a := attempt{start: r.Int(), time: value.Time(r.Int()), state: r.Index(len(all.matcher.States)), tracked: value.Read(r).Clone().Items()}
		all.open = append(all.open, a)
		if len(a.tracked) != len(all.matcher.Trackers) {
			r.Fail()
		}
	}
}

func (*attempts) release() {}
