package engine

import (
	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// An analytic adds a column to each row from the rows before it. A row exactly
// one duration old still counts.
type analytic struct {
	partitions[series]
	*plan.Analytic
	when      condition
	grouper   *grouper // evaluates the arguments, and for an aggregate function has its pool
	otherwise expr
	result    *value.Value
	next      push
	verdict   [4]value.Value // the record that a detector gave for the row in hand
}

// A series is the history of one partition.
type series interface {
	history
	// step returns the result for the row in hand. args is nil if the row fails
	// WHEN. found is false if the function's default applies.
	step(a *analytic, now value.Time, args []value.Value) (v value.Value, found bool, err error)
}

func (m *Merge) newAnalytic(op *plan.Analytic, next push) *analytic {
	a := &analytic{Analytic: op, when: m.condition(op.When), otherwise: expr{at: new(value.Value)}, result: m.register(op.Column), next: next}
	a.partitions = partitions[series]{merge: m, keys: m.exprs(op.Partition), duration: op.Duration}
	a.grouper = &grouper{keys: m.exprs(nil), args: m.exprs(op.Args), pool: aggregate.NewPool(nil, nil)}
	if op.Default != nil {
		a.otherwise = m.expr(op.Default)
	}
	switch op.Function {
	case "LAG", "LAST":
		a.create = func() series { return new(recent) }
		if op.Constants[0].Int() == 1 {
			a.create = func() series { return &latest{time: value.MinTime} }
		}
	case "ISFIRST":
		a.create = func() series { return &interval{end: value.MinTime} }
	case "AnomalyDetection_SpikeAndDip", "AnomalyDetection_ChangePoint":
		a.create = func() series { return new(detector) }
	default:
		a.grouper = m.grouper(&plan.Group{Aggregates: []*plan.Aggregate{&op.Aggregate}})
		pool := a.grouper.pool
		a.create = func() series { return &trailing{pool: pool, total: pool.New()} }
	}
	return a
}

func (a *analytic) push() error {
	passes, err := a.when()
	var args []value.Value
	if passes == yes {
		_, args, err = a.grouper.evaluate()
	}
	if err != nil {
		return err
	}
	series, err := a.current()
	if err != nil {
		return err
	}
	v, found, err := series.step(a, a.merge.now, args)
	if err != nil {
		return failure(a.Pos, err)
	}
	if !found {
		v, err = a.otherwise.get()
		if err != nil {
			return err
		}
	}
	*a.result = v
	return a.next()
}

// A timed is something that a series keeps, with the time of its row.
type timed[T any] struct {
	time value.Time
	item T
}

// latest serves LAST, and LAG with an offset of 1.
type latest timed[value.Value]

func (s *latest) step(a *analytic, now value.Time, args []value.Value) (value.Value, bool, error) {
	before := *s
	if args != nil {
		*s = (latest{now, args[0].Clone()})
		if a.Function == "LAST" {
			return args[0], true, nil
		}
	}
	return before.item, before.time >= now-a.Duration, nil
}

func (s *latest) encode(dst []byte) []byte { return s.item.Encode(wire.AppendInt(dst, s.time)) }
func (s *latest) decode(r *wire.Reader)    { *s = latest{value.Time(r.Int()), value.Read(r).Clone()} }
func (*latest) release()                   {}

// recent serves LAG with a greater offset, and keeps that many values.
type recent struct{ values []timed[value.Value] }

func (s *recent) step(a *analytic, now value.Time, args []value.Value) (v value.Value, found bool, _ error) {
	for len(s.values) > 0 && now-s.values[0].time > a.Duration {
		s.values = s.values[1:]
	}
	found = len(s.values) == int(a.Constants[0].Int())
	if found {
		v = s.values[0].item
	}
	if args != nil {
		if found {
			s.values = s.values[1:]
		}
		s.values = append(s.values, timed[value.Value]{now, args[0].Clone()})
	}
	return v, found, nil
}

func (s *recent) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(s.values))
	for _, v := range s.values {
		dst = v.item.Encode(wire.AppendInt(dst, v.time))
	}
	return dst
}

func (s *recent) decode(r *wire.Reader) {
	for range r.Count() {
		s.values = append(s.values, timed[value.Value]{value.Time(r.Int()), value.Read(r).Clone()})
	}
}

func (*recent) release() {}

// interval serves ISFIRST. It keeps the end of the last interval that had a row.
type interval struct{ end value.Time }

func (s *interval) step(a *analytic, now value.Time, args []value.Value) (value.Value, bool, error) {
	if args == nil || now <= s.end {
		return value.Int(0), true, nil
	}
	s.end = ceiling(now, a.Duration, 0)
	return value.Int(1), true, nil
}

func (s *interval) encode(dst []byte) []byte { return wire.AppendInt(dst, s.end) }
func (s *interval) decode(r *wire.Reader)    { s.end = value.Time(r.Int()) }
func (*interval) release()                   {}

// trailing serves an aggregate function with OVER, as a total that each row enters and leaves.
type trailing struct {
	pool  *aggregate.Pool
	total aggregate.Cell
	rows  []timed[aggregate.Cell]
}

func (s *trailing) enter(t value.Time, cell aggregate.Cell) {
	s.pool.Enter(s.total, cell)
	s.rows = append(s.rows, timed[aggregate.Cell]{t, cell})
}

func (s *trailing) step(a *analytic, now value.Time, args []value.Value) (value.Value, bool, error) {
	for ; len(s.rows) > 0 && now-s.rows[0].time > a.Duration; s.rows = s.rows[1:] {
		s.pool.Leave(s.total, s.rows[0].item)
		s.pool.Free(s.rows[0].item)
	}
	if args != nil {
		cell := s.pool.New()
		s.pool.Add(cell, args)
		s.enter(now, cell)
	}
	v, err := s.pool.Result(s.total, 0)
	return v, true, err
}

func (s *trailing) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(s.rows))
	for _, row := range s.rows {
		dst = s.pool.Encode(wire.AppendInt(dst, row.time), row.item)
	}
	return s.pool.EncodeTotal(dst, s.total)
}

func (s *trailing) decode(r *wire.Reader) {
	for range r.Count() {
		t, cell := value.Time(r.Int()), s.pool.New()
		s.pool.Merge(cell, r)
		s.enter(t, cell)
	}
	s.pool.RestoreTotal(s.total, r)
}

func (s *trailing) release() {
	s.pool.Free(s.total)
	for _, row := range s.rows {
		s.pool.Free(row.item)
	}
}
