package engine

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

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

// A matcher runs MATCH_RECOGNIZE. Every row starts an attempt, and the first
// way in which an attempt completes is its match. So no row is ever held back.
type matcher struct {
	partitions[*attempts]
	*plan.Match
	node     *plan.Node
	defines  []condition
	args     *exprList // of the trackers
	trackers layout
	unset    []value.Value // the trackers before any row
	next     push

	// These are worked out anew for each row.
	kept     []attempt       // those that go on
	complete []attempt       // those that the row ends
	futures  container.Table // a key for each of kept, which decides what it can go on to match
	future   []byte
}

// An attempt is one way of matching the rows since some start.
type attempt struct {
	start   int64      // the number of its first row in the partition
	time    value.Time // of that row
	state   int
	tracked []value.Value // never changed, so attempts can share them
}

// attempts is the history of one partition.
type attempts struct {
	matcher *matcher
	rows    int64     // so far
	open    []attempt // in the order of their starts, and then the most preferred first
}

func (m *Merge) newMatcher(n *plan.Node, op *plan.Match, next push) *matcher {
	mt := &matcher{Match: op, node: n, next: next, unset: make([]value.Value, len(op.Trackers))}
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
	args, err := mt.arguments()
	if err != nil {
		return err
	}
	mt.kept = mt.kept[:0]
	mt.complete = mt.complete[:0]
	mt.futures.Reset()
	now := mt.merge.now
	fresh := attempt{start: all.rows, time: now, tracked: mt.unset}
	for _, a := range append(all.open, fresh) {
		hasMatched := lastStartsAt(mt.complete, a.start)
		if hasMatched || now-a.time > mt.Duration {
			continue
		}
		if err := mt.extend(a, args); err != nil {
			return err
		}
	}
	if len(mt.kept) > MaxAttempts {
		return failure(mt.Pos, errTooManyAttempts)
	}
	all.open = append(all.open[:0], mt.kept...)
	all.rows++
	for _, a := range mt.complete {
		mt.trackers.load(a.tracked)
		mt.merge.emit(mt.node, mt.next)
	}
	return nil
}

func lastStartsAt(list []attempt, start int64) bool {
	return len(list) > 0 && list[len(list)-1].start == start
}

// arguments returns the row's value for each tracker, in memory of its own.
func (mt *matcher) arguments() ([]value.Value, error) {
	args, err := mt.args.get()
	if err != nil {
		return nil, err
	}
	for i, t := range mt.Trackers {
		switch {
		case args[i].IsNull():
			// A missing value would say that the tracker's variable has had no row.
			args[i] = value.RawNull()
		case t.Sorts():
			args[i], err = aggregate.Sortable(args[i])
			if err != nil {
				return nil, failure(t.Arg.Pos, err)
			}
			if t.Widens && args[i].Kind() == value.Bigint {
				args[i] = args[i].Widen(value.Float)
			}
		}
		args[i] = args[i].Clone()
	}
	return args, nil
}

// extend tries each way in which an attempt can take the current row.
func (mt *matcher) extend(a attempt, args []value.Value) error {
	for _, next := range mt.States[a.state].Next {
		state := mt.States[next]
		mt.track(a.tracked, state.Variable, args)
		if state.Variable >= 0 {
			passes, err := mt.defines[state.Variable]()
			if err != nil {
				return err
			}
			if passes != yes {
				continue
			}
		}
		if state.Final {
			// A start has one match, so its other attempts end here.
			for lastStartsAt(mt.kept, a.start) {
				mt.kept = mt.kept[:len(mt.kept)-1]
			}
			mt.complete = append(mt.complete, mt.advance(a, next))
			return nil
		}
		isNew := mt.addFuture(a.start, next)
		if isNew {
			mt.kept = append(mt.kept, mt.advance(a, next))
		}
	}
	return nil
}

// advance returns an attempt in its next state, with the trackers that are in the registers.
func (mt *matcher) advance(a attempt, state int) attempt {
	a.state = state
	a.tracked = make([]value.Value, len(mt.trackers))
	for i, register := range mt.trackers {
		a.tracked[i] = *register
	}
	return a
}

// track sets the trackers' registers as they would be if a variable took the row.
func (mt *matcher) track(before []value.Value, variable int, args []value.Value) {
	for i, t := range mt.Trackers {
		v := before[i]
		switch {
		case t.Function == plan.Classifier:
			var name value.Value
			if variable >= 0 {
				name = value.Text(mt.Variables[variable])
			}
			v = value.ArrayOf(append(slices.Clip(v.Items()), name))
		case t.Variable == variable && replaces(t.Function, args[i], v):
			v = args[i]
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

// addFuture notes an attempt's start, its state and the trackers that DEFINE reads. It
// reports false if a more preferred attempt has the same, and so will match whatever this one would.
func (mt *matcher) addFuture(start int64, state int) (isNew bool) {
	mt.future = wire.AppendInt(mt.future[:0], start)
	mt.future = wire.AppendInt(mt.future, state)
	for i, t := range mt.Trackers {
		if t.Decides {
			mt.future = mt.trackers[i].Encode(mt.future)
		}
	}
	_, isNew = mt.futures.Add(mt.future)
	return isNew
}

func (all *attempts) Encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, all.rows)
	dst = wire.AppendInt(dst, len(all.open))
	for _, a := range all.open {
		dst = wire.AppendInt(dst, a.start)
		dst = wire.AppendInt(dst, a.time)
		dst = wire.AppendInt(dst, a.state)
		dst = value.ArrayOf(a.tracked).Encode(dst)
	}
	return dst
}

func (all *attempts) Decode(r *wire.Reader) {
	all.rows = r.Int()
	for range r.Count() {
		var a attempt
		a.start = r.Int()
		a.time = value.Time(r.Int())
		a.state = r.Index(len(all.matcher.States))
		a.tracked = value.Read(r).Clone().Items()
		if len(a.tracked) != len(all.matcher.Trackers) {
			r.Fail()
		}
		all.open = append(all.open, a)
	}
}

func (*attempts) Release() {}

func (all *attempts) Size() int {
	size := int(unsafe.Sizeof(*all)) + cap(all.open)*int(unsafe.Sizeof(attempt{}))
	if len(all.open) > 0 {
		size += len(all.open) * value.HeapBytesOf(all.open[0].tracked)
	}
	return size
}
