package plan

import (
	"slices"

	"sluice/shared/query/syntax"
)

// MaxStates limits a pattern, with its repetitions written out.
const MaxStates = 1000

// A fragment is part of a pattern: the states at which it can start and end.
type fragment struct {
	first, last []int
	empty       bool // it can match no event at all
}

// compile builds the states of a pattern, one for each place at which it takes an
// event (Glushkov's construction). It reports whether they fit the limit.
func (m *matching) compile(pattern *syntax.Pattern) bool {
	const start = 0
	m.States = []State{start: {Variable: -1}}
	all := m.then(fragment{last: []int{start}}, m.repeat(pattern))
	for _, i := range all.last {
		m.States[i].Final = i != start // a match has at least one event
	}
	return !m.full()
}

func (m *matching) full() bool { return len(m.States) > MaxStates }

// link lets each of the states from go on to each of the states to.
func (m *matching) link(from, to []int) {
	for _, i := range from {
		state := &m.States[i]
		known := make([]bool, len(m.States))
		for _, next := range state.Next {
			known[next] = true
		}
		for _, next := range to {
			if !known[next] {
				state.Next = append(state.Next, next)
			}
		}
	}
}

// then returns the fragment of a followed by b.
func (m *matching) then(a, b fragment) fragment {
	m.link(a.last, b.first)
	both := fragment{first: a.first, last: b.last, empty: a.empty && b.empty}
	if a.empty {
		both.first = slices.Concat(a.first, b.first)
	}
	if b.empty {
		both.last = slices.Concat(a.last, b.last)
	}
	return both
}

// repeat writes out the copies of a pattern. Those past Min are optional, and with
// no upper bound the last one loops.
func (m *matching) repeat(p *syntax.Pattern) fragment {
	all := fragment{empty: true}
	copies := max(p.Max, p.Min, 1)
	for i := 0; i < copies && !m.full(); i++ {
		f := m.once(p)
		if p.Max == syntax.Unbounded && i == copies-1 {
			m.link(f.last, f.first)
		}
		f.empty = f.empty || i >= p.Min
		all = m.then(all, f)
	}
	return all
}

// once builds one copy of a pattern, without its own repetition.
func (m *matching) once(p *syntax.Pattern) (f fragment) {
	switch {
	case p.Sequence != nil:
		f.empty = true
		for _, part := range p.Sequence {
			if !m.full() {
				f = m.then(f, m.repeat(part))
			}
		}
	case p.Choice != nil:
		for _, part := range p.Choice {
			other := m.repeat(part)
			f.first = slices.Concat(f.first, other.first)
			f.last = slices.Concat(f.last, other.last)
			f.empty = f.empty || other.empty
		}
	default:
		name := p.Variable.Name
		if name != "" && m.variable(name) < 0 {
			m.Variables = append(m.Variables, name)
		}
		state := len(m.States)
		m.States = append(m.States, State{Variable: m.variable(name)})
		f.first, f.last = []int{state}, []int{state}
	}
	return f
}
