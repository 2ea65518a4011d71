package engine

import (
	"sluice/shared/engine/aggregate"
	"sluice/shared/engine/internal/wire"
	"sluice/shared/plan"
	"sluice/shared/value"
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
}

// A series is the history of one partition.
type series interface {
	history
	// step returns the result for the row in hand. args is nil if the row fails
	// WHEN. found is false if the function's default applies.
	step(now value.Time, args []value.Value) (v value.Value, found bool, err error)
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
		a.create = func() series { return &recent{Analytic: op} }
	case "ISFIRST":
		a.create = func() series { return &interval{length: op.Duration, end: value.MinTime} }
	case "AnomalyDetection_SpikeAndDip", "AnomalyDetection_ChangePoint":
		a.create = func() series { return &detector{Analytic: op} }
	default:
		a.grouper = m.grouper(&plan.Group{Aggregates: []*plan.Aggregate{&op.Aggregate}})
		pool := a.grouper.pool
		a.create = func() series { return &trailing{pool: pool, duration: op.Duration, total: pool.New()} }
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
	v, found, err := series.step(a.merge.now, args)
	if err != nil {
		return failure(a.Pos, err)
	}
	if !found {
		if v, err = a.otherwise.get(); err != nil {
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

// recent serves LAG and LAST. It keeps as many values as the offset.
type recent struct {
	*plan.Analytic
	values []timed[value.Value]
}

func (s *recent) step(now value.Time, args []value.Value) (v value.Value, found bool, _ error) {
	if args != nil && s.Function == "LAST" {
		v, found = args[0], true
	} else if len(s.values) == int(s.Constants[0].Int()) && now-s.values[0].time <= s.Duration {
		v, found = s.values[0].item, true
	}
	if args != nil {
		latest := timed[value.Value]{now, args[0].Clone()}
		switch offset := int(s.Constants[0].Int()); {
		case len(s.values) < offset:
			s.values = append(s.values, latest)
		case offset == 1:
			s.values[0] = latest
		default:
			s.values = append(s.values[1:], latest)
		}
	}
	for len(s.values) > 0 && now-s.values[0].time > s.Duration {
		s.values = s.values[1:]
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
		s.values = append(s.values, timed[value.Value]{r.Time(), r.Value().Clone()})
	}
}

func (*recent) release() {}

// interval serves ISFIRST. It keeps the end of the last interval that had a row.
type interval struct{ length, end value.Time }

func (s *interval) step(now value.Time, args []value.Value) (value.Value, bool, error) {
	if args == nil || now <= s.end {
		return value.Int(0), true, nil
	}
	s.end = ceiling(now, s.length, 0)
	return value.Int(1), true, nil
}

func (s *interval) encode(dst []byte) []byte { return wire.AppendInt(dst, s.end) }
func (s *interval) decode(r *wire.Reader)    { s.end = r.Time() }
func (*interval) release()                   {}

// trailing serves an aggregate function with OVER, as a total that each row enters and leaves.
type trailing struct {
	pool     *aggregate.Pool
	duration value.Time
	total    aggregate.Cell
	rows     []timed[aggregate.Cell]
}

func (s *trailing) enter(t value.Time, cell aggregate.Cell) {
	s.pool.Enter(s.total, cell)
	s.rows = append(s.rows, timed[aggregate.Cell]{t, cell})
}

func (s *trailing) step(now value.Time, args []value.Value) (value.Value, bool, error) {
	for ; len(s.rows) > 0 && now-s.rows[0].time > s.duration; s.rows = s.rows[1:] {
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
	return dst
}

func (s *trailing) decode(r *wire.Reader) {
	for range r.Count() {
		t, cell := r.Time(), s.pool.New()
		s.pool.Merge(cell, r)
		s.enter(t, cell)
	}
}

func (s *trailing) release() {
	s.pool.Free(s.total)
	for _, row := range s.rows {
		s.pool.Free(row.item)
	}
}
