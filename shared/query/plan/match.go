package plan

import (
	"slices"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// MaxStates limits a pattern, with its repetitions written out.
const MaxStates = 1000

// A matching is a Match whose expressions are being bound.
type matching struct {
	*Match
	defining bool
}

func (m *matching) variable(name string) int {
	return slices.IndexFunc(m.Variables, func(other string) bool { return strings.EqualFold(other, name) })
}

func (s *scope) matchRecognize(x *syntax.Match) relation {
	m := &matching{Match: &Match{Pos: x.Pos, Duration: s.duration(x.Limit, "DURATION")}}
	m.Partition = append(s.bindAll(x.PartitionBy), s.partition...)
	if !m.compile(x.Pattern) {
		s.errors.Addf(x.Pos, "the pattern is longer than %d events when its repetitions are written out", MaxStates)
		return s.unknownRelation()
	}
	for _, state := range m.States {
		s.spend(len(state.Next))
	}
	s.match, s.clause = m, "DEFINE"
	m.Defines, m.defining = make([]*Expr, len(m.Variables)), true
	for _, define := range x.Defines {
		switch i := m.variable(define.Alias.Name); {
		case i < 0:
			s.errors.Addf(define.Alias.Pos, "%s is not in the PATTERN", define.Alias.Name).Suggest(define.Alias.Name, m.Variables)
		case m.Defines[i] != nil:
			s.errors.Addf(define.Alias.Pos, "%s is defined twice", define.Alias.Name)
		default:
			m.Defines[i] = s.bind(define.Expr)
		}
	}
	s.clause, m.defining = "MEASURES", false
	names := s.columnNames(x.Measures)
	measures := &Compute{}
	var values []*Expr
	for i, measure := range x.Measures {
		e := s.bind(measure.Expr)
		c := &Column{Name: names[i], Kind: e.Kind}
		measures.Columns, measures.Exprs, values = append(measures.Columns, c), append(measures.Exprs, e), append(values, read(c))
	}
	return relation{node: s.node(measures, s.node(m.Match, s.sources[0].node)), row: s.record(names, values)}
}

// trackerCall binds First, Last, Min, Max or Classifier within MATCH_RECOGNIZE.
// For any other call it returns nil.
func (s *scope) trackerCall(x *syntax.Call) *Expr {
	function := strings.ToUpper(x.Name.Name)
	switch {
	case s.match == nil || x.Over != nil || x.Distinct:
		return nil
	case function == "CLASSIFIER" && len(x.Args) == 0:
		return s.tracker(&Tracker{Function: function})
	case !slices.Contains([]string{"FIRST", "LAST", "MIN", "MAX"}, function):
		return nil
	}
	if len(x.Args) == 1 {
		if tracked := s.tracked(function, x.Args[0]); tracked != nil {
			return tracked
		}
	}
	return s.fail(diag.Errorf(x.Pos, "here %s takes one column of a pattern variable", x.Name.Name).Hint("write %s(A.column)", x.Name.Name))
}

// tracked binds a function of a path that starts with a pattern variable. For
// any other expression it returns nil.
func (s *scope) tracked(function string, x syntax.Expr) *Expr {
	if s.match == nil {
		return nil
	}
	var path []syntax.Ident
	for field, ok := x.(*syntax.Field); ok; field, ok = x.(*syntax.Field) {
		path, x = append(path, field.Name), field.X
	}
	root, ok := x.(*syntax.Name)
	if !ok || path == nil || s.match.variable(root.Name) < 0 {
		return nil
	}
	slices.Reverse(path)
	arg := s.name(path[0])
	for _, name := range path[1:] {
		arg = s.field(arg, name.Name)
	}
	pos := root.To(path[len(path)-1].Pos)
	if arg.Op == Read {
		s.mention(arg.Column, pos)
	}
	return s.tracker(&Tracker{Function: function, Variable: s.match.variable(root.Name), Arg: at(pos, arg)})
}

func (s *scope) tracker(wanted *Tracker) *Expr {
	m := s.match
	i := slices.IndexFunc(m.Trackers, func(t *Tracker) bool {
		return s.same(t.Arg, wanted.Arg) && t.Function == wanted.Function && t.Variable == wanted.Variable
	})
	if i < 0 {
		wanted.Column = &Column{Name: "Classifier()", Kind: value.Array}
		if wanted.Arg != nil {
			wanted.Column = &Column{Name: wanted.Function + "(" + wanted.Arg.Pos.Excerpt() + ")", Kind: wanted.Arg.Kind}
		}
		i, m.Trackers = len(m.Trackers), append(m.Trackers, wanted)
	}
	m.Trackers[i].Decides = m.Trackers[i].Decides || m.defining
	return read(m.Trackers[i].Column)
}

// A fragment is part of a pattern: the states at which it can start and end.
type fragment struct {
	first, last []int
	empty       bool // it can match no event at all
}

// compile builds the states of a pattern, one for each place at which it takes
// an event. It reports whether they fit the limit.
func (m *matching) compile(pattern *syntax.Pattern) bool {
	m.States = []State{{Variable: -1}}
	all := m.then(fragment{last: []int{0}}, m.repeat(pattern))
	for _, i := range all.last {
		m.States[i].Final = i > 0
	}
	return !m.full()
}

func (m *matching) full() bool { return len(m.States) > MaxStates }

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
			f = fragment{slices.Concat(f.first, other.first), slices.Concat(f.last, other.last), f.empty || other.empty}
		}
	default:
		if name := p.Variable.Name; name != "" && m.variable(name) < 0 {
			m.Variables = append(m.Variables, name)
		}
		f.first, f.last = []int{len(m.States)}, []int{len(m.States)}
		m.States = append(m.States, State{Variable: m.variable(p.Variable.Name)})
	}
	return f
}
