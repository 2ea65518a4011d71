package plan

import (
	"slices"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// A source is what FROM, a JOIN or an APPLY brings to a SELECT.
type source struct {
	relation
	name, alias string
	joined      *Node      // the join or APPLY that brings it; for FROM, its own node
	time        *Expr      // its rows' own timestamp; nil unless it is a stream
	present     *Expr      // NULL where an outer join found no row; nil if it is not outer
	lag         value.Time // the most by which a joined row can be stamped later than this part of it
	isApplied   bool       // it comes from an APPLY
}

// A scope binds the expressions of one SELECT.
type scope struct {
	*planner
	items     []syntax.Item // the select list
	sources   []*source
	top       *Node   // the operator that was added last
	partition []*Expr // the keys of PARTITION BY, which split all state
	group     *grouping
	match     *matching
	analytics []*Analytic

	context
	touched sourceRange // the sources that the current expression reads
}

// A context says what an expression may use, by where it stands.
type context struct {
	clause           string // for messages
	allowsAggregates bool
	allowsAnalytics  bool
	allowsAliases    bool // of the select list
	boundsJoin       bool // DATEDIFF of two sources is a bound on the time between them
}

// The clauses that have rules of their own.
const (
	whereClause     = "WHERE"
	partitionClause = "PARTITION BY"
	analyticClause  = "an analytic function"
)

// A sourceRange holds indexes of sources. It is empty if first is above last.
type sourceRange struct{ first, last int }

var noSources = sourceRange{first: MaxNodes, last: -1}

// touch notes that the current expression reads the sources from first to last.
func (s *scope) touch(first, last int) {
	s.touched = sourceRange{min(s.touched.first, first), max(s.touched.last, last)}
}

func (s *scope) touchAll() { s.touch(0, len(s.sources)-1) }

// within runs bind in a context, and returns the sources that it read.
func (s *scope) within(c context, bind func()) sourceRange {
	outerContext, outerTouched := s.context, s.touched
	s.context, s.touched = c, noSources
	bind()
	touched := s.touched
	s.context = outerContext
	s.touch(outerTouched.first, outerTouched.last)
	return touched
}

func (s *scope) bindIn(c context, x syntax.Expr) (e *Expr) {
	s.within(c, func() { e = s.bind(x) })
	return e
}

func (s *scope) addSource(src *source, pos diag.Pos) {
	if src.alias != "" && s.sourceNamed(src.alias) >= 0 {
		s.errors.Addf(pos, "two sources are named %s", src.alias).Hint("give each an alias of its own")
	}
	s.sources = append(s.sources, src)
}

// sourceNamed returns the index of the source with an alias, or -1.
func (s *scope) sourceNamed(name string) int {
	s.spendSearch(len(s.sources))
	return slices.IndexFunc(s.sources, func(src *source) bool { return value.SameName(src.alias, name) })
}

// asSource returns the index of the source that x names, or -1.
func (s *scope) asSource(x syntax.Expr) int {
	if name, ok := x.(*syntax.Name); ok {
		return s.sourceNamed(name.Name)
	}
	return -1
}
