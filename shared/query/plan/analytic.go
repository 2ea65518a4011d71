package plan

import (
	"slices"

	"sluice/shared/query/builtin"
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

const (
	analyticClause  = "an analytic function"
	partitionClause = "PARTITION BY"
)

// analyticCall plans a function with a history. It sees rows before WHERE, and
// before any JOIN whose columns it does not read.
func (s *scope) analyticCall(x *syntax.Call, f *builtin.Function) *Expr {
	if !s.analytic {
		return s.fail(diag.Errorf(x.Pos, "%s with OVER cannot stand in %s", f.Name, s.clause).Hint("compute it in an earlier step of a WITH"))
	}
	over := x.Over
	if over == nil {
		over = &syntax.Over{Pos: x.Pos}
	}
	a := &Analytic{}
	touched := s.within(context{clause: analyticClause}, func() {
		s.analyticArguments(a, x, f)
		s.within(context{clause: partitionClause, aliases: true}, func() { a.Partition = s.bindAll(over.PartitionBy) })
		if over.When != nil {
			a.When = s.bind(over.When)
		}
	})
	switch {
	case f.Group == builtin.Analytic && over.OrderBy != nil:
		s.errors.Addf(over.Pos, "%s cannot take ORDER BY", f.Name).Hint("events are taken in the order of their timestamps")
	case f.Name == "ISFIRST" && over.Limit != nil:
		s.errors.Addf(over.Limit.Pos, "ISFIRST takes its interval as arguments, and no LIMIT DURATION")
	case f.Name != "ISFIRST" && over.Limit == nil:
		s.errors.Addf(over.Pos, "%s needs OVER (LIMIT DURATION(unit, length))", f.Name)
	case over.Limit != nil:
		a.Duration = s.duration(over.Limit, "DURATION")
	}

	src := s.sources[max(touched.last, 0)]
	place := src.stage
	if touched.first >= touched.last && src.time != nil {
		place = src.node
	}
	if place == nil {
		return s.fail(diag.Errorf(x.Pos, "in ON, an analytic function can read only one stream"))
	}
	if src == s.sources[0] || place == src.stage {
		a.Partition = append(a.Partition, s.partition...)
	}
	for _, other := range s.analytics {
		if s.sameCall(&a.Aggregate, &other.Aggregate) && a.Duration == other.Duration &&
			s.allSame(a.Partition, other.Partition) && s.same(a.When, other.When) && s.same(a.Default, other.Default) {
			return read(other.Column)
		}
	}
	if referenceScan(place) != nil {
		return s.fail(diag.Errorf(x.Pos, "%s needs a stream, and not reference data", f.Name))
	}
	s.analytics = append(s.analytics, a)
	s.insertAbove(place, a)
	return read(a.Column)
}

// The modes of AnomalyDetection_SpikeAndDip.
const (
	Spikes        = "spikes"
	Dips          = "dips"
	SpikesAndDips = "spikesanddips"
)

func (s *scope) analyticArguments(a *Analytic, x *syntax.Call, f *builtin.Function) {
	if f.Group == builtin.Aggregate {
		a.Aggregate = *s.aggregate(x, f.Name)
		return
	}
	a.Aggregate = Aggregate{Pos: x.Pos, Function: f.Name, Column: &Column{Name: x.Excerpt()}}
	args := x.Args
	switch f.Name {
	case "ISFIRST":
		a.Duration, a.Column.Kind = s.length(args[0], args[1], false), value.Bigint
	case "LAG", "LAST":
		a.Args, args = one(s.valueOrEvent(args)), args[1:]
		offset := value.Int(1)
		if f.Name == "LAG" && len(args) > 0 {
			offset, args = s.bounded(args[0], 1, maxCount, true), args[1:]
		}
		a.Constants = []value.Value{offset}
		if len(args) > 0 {
			a.Default = s.bind(args[0])
		} else {
			a.Column.Kind = a.Args[0].Kind
		}
	default: // the anomaly detectors
		a.Args = one(s.bind(args[0]))
		a.Constants = []value.Value{s.bounded(args[1], 0, 100, false), s.bounded(args[2], 1, maxCount, true)}
		if len(args) > 3 {
			mode, _ := word(args[3])
			if !slices.Contains([]string{Spikes, Dips, SpikesAndDips}, fold(mode)) {
				s.errors.Addf(args[3].Span(), "the mode must be 'spikes', 'dips' or 'spikesanddips'")
			}
			a.Constants = append(a.Constants, value.Text(fold(mode)))
		}
	}
}
