// Package aggregate computes the aggregate functions.
//
// A [Pool] holds the states of all the groups of one operator, a slice for each
// function, so that a group costs no object of its own. Sums are exact: they do
// not depend on the order of their values, and a value can be taken out again
// without a trace. That lets lanes aggregate ahead, and windows slide at a cost
// that does not grow with what they hold.
package aggregate

import (
	"fmt"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A Cell is the state of every function for one group. It is either a part,
// which rows are added to, or a total, which parts enter and leave.
type Cell int32

// A state is one function's share of a cell. Its zero is the state of no rows.
type state[S any] interface {
	*S
	add(f *function, args []value.Value)
	// Parts leave a total in the order in which they entered, and unchanged.
	enter(f *function, part *S)
	leave(f *function, part *S)
	result(f *function) (value.Value, error)
	encode(dst []byte) []byte
	// merge adds to a part what encode wrote of another.
	merge(f *function, r *wire.Reader)
}

// states is a slice of some state, indexed by cell.
type states interface {
	resize(n int)
	clear(c Cell)
	add(f *function, c Cell, args []value.Value)
	enter(f *function, total, part Cell)
	leave(f *function, total, part Cell)
	result(f *function, c Cell) (value.Value, error)
	encode(dst []byte, c Cell) []byte
	merge(f *function, c Cell, r *wire.Reader)
}

// paged grows without copying, so that a million groups leave no garbage.
type paged[S any, P state[S]] struct{ pages []*[pageSize]S }

const pageSize = 256

func (p *paged[S, P]) at(c Cell) P { return &p.pages[uint32(c)/pageSize][uint32(c)%pageSize] }

func (p *paged[S, P]) resize(n int) {
	if n == 0 && len(p.pages) > 1 {
		p.pages = []*[pageSize]S{p.pages[0]}
	} else if n > len(p.pages)*pageSize {
		p.pages = append(p.pages, new([pageSize]S))
	}
}

func (p *paged[S, P]) clear(c Cell)                                { *p.at(c) = *new(S) }
func (p *paged[S, P]) add(f *function, c Cell, args []value.Value) { p.at(c).add(f, args) }
func (p *paged[S, P]) enter(f *function, total, part Cell)         { p.at(total).enter(f, p.at(part)) }
func (p *paged[S, P]) leave(f *function, total, part Cell)         { p.at(total).leave(f, p.at(part)) }
func (p *paged[S, P]) encode(dst []byte, c Cell) []byte            { return p.at(c).encode(dst) }
func (p *paged[S, P]) merge(f *function, c Cell, r *wire.Reader)   { p.at(c).merge(f, r) }

func (p *paged[S, P]) result(f *function, c Cell) (value.Value, error) { return p.at(c).result(f) }

// A function is one call, with its states.
type function struct {
	*plan.Aggregate
	states states
	// The commonest states are also here by their own types, which saves Add three calls.
	counts   *paged[count, *count]
	sums     *paged[sum, *sum]
	from, to int // its arguments among those of the pool
	prepare  func(args []value.Value) error
	compare  func(a, b value.Value) int // the better one is less
	script   *Script
	scripted *paged[scripted, *scripted]
	scratch  []byte
}

// OrderFree reports whether the result of a call is the same for its rows in any order.
func OrderFree(call *plan.Aggregate) bool {
	switch call.Function {
	case "Collect", "CollectTop", "TopOne", plan.UserAggregate:
		return false
	}
	return true
}

func newFunction(call *plan.Aggregate) *function {
	f := &function{Aggregate: call}
	switch call.Function {
	case "COUNT":
		if call.Distinct {
			f.states = new(paged[distinct, *distinct])
		} else {
			f.counts = new(paged[count, *count])
			f.states = f.counts
		}
	case "SUM", "AVG":
		f.sums = new(paged[sum, *sum])
		f.states, f.prepare = f.sums, prepareNumber
	case "STDEV", "STDEVP", "VAR", "VARP":
		f.states, f.prepare = new(paged[spread, *spread]), prepareNumber
	case "MIN", "MAX":
		f.states, f.compare = new(paged[extreme, *extreme]), valueOrder(call.Function == "MAX")
		if call.Column.Kind != value.String {
			f.prepare = prepareExtreme
		}
	case "TopOne":
		f.states, f.prepare, f.compare = new(paged[extreme, *extreme]), prepareRanked, rowOrder(call.Descending)
	case "CollectTop":
		f.states, f.prepare, f.compare = new(paged[ranking, *ranking]), prepareRanked, rowOrder(call.Descending)
	case "PERCENTILE_CONT":
		f.states, f.prepare, f.compare = new(paged[ranking, *ranking]), prepareNumber, valueOrder(call.Descending[0])
	case "PERCENTILE_DISC":
		f.states, f.prepare, f.compare = new(paged[ranking, *ranking]), prepareExtreme, valueOrder(call.Descending[0])
	case "Collect":
		f.states = new(paged[list, *list])
	case plan.UserAggregate:
		f.scripted = new(paged[scripted, *scripted])
		f.states = f.scripted
	default:
		panic(fmt.Sprintf("aggregate: %s is in the function table but has no code", call.Function))
	}
	return f
}

// A Pool holds the cells of one operator. It serves one goroutine.
type Pool struct {
	functions []*function
	scripts   []*function // the user aggregates among them
	size      int
	free      []Cell
}

// NewPool returns a pool for some calls. The arguments of a row are those of
// each call in turn.
func NewPool(calls []*plan.Aggregate, script func(name string) *Script) *Pool {
	p, width := &Pool{}, 0
	for _, call := range calls {
		f := newFunction(call)
		f.from, f.to = width, width+len(call.Args)
		if call.Script != "" {
			f.script, p.scripts = script(call.Script), append(p.scripts, f)
		}
		p.functions, width = append(p.functions, f), f.to
	}
	return p
}

// Prepare converts a row's arguments in place, so that Add cannot fail. With an
// error it returns the call that has it.
func (p *Pool) Prepare(args []value.Value) (*plan.Aggregate, error) {
	for _, f := range p.functions {
		if f.prepare != nil && (f.sums == nil || args[f.from].Kind() != value.Bigint) {
			if err := f.prepare(args[f.from:f.to]); err != nil {
				return f.Aggregate, err
			}
		}
	}
	return nil, nil
}

// New returns an empty cell.
func (p *Pool) New() Cell {
	if last := len(p.free) - 1; last >= 0 {
		c := p.free[last]
		p.free = p.free[:last]
		return c
	}
	p.resize(p.size + 1)
	return Cell(p.size - 1)
}

func (p *Pool) resize(n int) {
	p.size = n
	for _, f := range p.functions {
		f.states.resize(n)
	}
}

// Free gives a cell back.
func (p *Pool) Free(c Cell) {
	for _, f := range p.functions {
		f.states.clear(c)
	}
	p.free = append(p.free, c)
	if len(p.free) == p.size && p.size > 64*pageSize {
		p.free = nil
		p.resize(0)
	}
}

// Add adds a prepared row to a part. It copies what it keeps.
func (p *Pool) Add(c Cell, args []value.Value) {
	for _, f := range p.functions {
		switch {
		case f.from < f.to && args[f.from].IsNull() && f.script == nil:
		case f.counts != nil:
			*f.counts.at(c)++
		case f.sums != nil && args[f.from].Kind() == value.Bigint:
			f.sums.at(c).addInt(args[f.from].Int())
		default:
			f.states.add(f, c, args[f.from:f.to])
		}
	}
}

// Enter adds a part to a total.
func (p *Pool) Enter(total, part Cell) {
	for _, f := range p.functions {
		f.states.enter(f, total, part)
	}
}

// Leave takes the oldest part out of a total.
func (p *Pool) Leave(total, part Cell) {
	for _, f := range p.functions {
		f.states.leave(f, total, part)
	}
}

// Result returns the result of the i-th call. It is valid until the cell changes.
func (p *Pool) Result(c Cell, i int) (value.Value, error) {
	return p.functions[i].states.result(p.functions[i], c)
}

// Encode appends a part.
func (p *Pool) Encode(dst []byte, c Cell) []byte {
	for _, f := range p.functions {
		dst = f.states.encode(dst, c)
	}
	return dst
}

// Merge adds to a part the one that Encode wrote.
func (p *Pool) Merge(c Cell, r *wire.Reader) {
	for _, f := range p.functions {
		f.states.merge(f, c, r)
	}
}
