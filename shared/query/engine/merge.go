package engine

import (
	"slices"

	"sluice/shared/query/plan"
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// An Emitter takes the rows of a merge. The bytes are borrowed.
type Emitter interface {
	// Row takes a JSON object, with no newline.
	Row(t value.Time, json []byte)
	// SetAside takes a row on which an expression failed, as it was at that point.
	SetAside(t value.Time, row []byte, err error)
}

// An operator is a part of a merge that keeps state.
type operator interface {
	// due returns the next time at which it has something to do, or value.MaxTime.
	due() value.Time
	// fire emits the rows stamped t, once it has had every row stamped t or before.
	fire(t value.Time)
	// expire frees what no row at or above the watermark can need.
	expire(watermark value.Time)
	// save writes records, each of which is later given to restore.
	save(w *snapshotWriter)
	restore(r *wire.Reader)
}

// A receiver takes a port's section of a cut.
type receiver interface {
	add(input, partition int, r *wire.Reader)
}

// A Merge runs the stateful part of a statement. It serves one goroutine.
//
// It moves from instant to instant, and at each lets every operator fire after
// those that feed it. So its rows depend only on the events and their timestamps,
// and not on the steps in which the watermark rose.
type Merge struct {
	*machine
	operators []operator // each after its inputs
	receivers []receiver // by port
	watermark value.Time
	out       Emitter
	scratch   []byte
	calls     uint64 // of user functions, at this instant
}

// NewMerge returns a merge that holds nothing.
func (s *Statement) NewMerge(tables Tables) *Merge {
	m := &Merge{machine: s.newMachine(tables)}
	m.scriptEnv = func() udf.Env {
		m.calls++
		return udf.Env{Now: m.now, Seed: mix(mix(0, uint64(m.now)), m.calls)}
	}
	m.reset()
	return m
}

func (m *Merge) reset() {
	m.operators, m.receivers, m.watermark = nil, make([]receiver, len(m.ports)), value.MinTime
	if !m.Stateful {
		return
	}
	write := m.rowWriter()
	var line []byte
	m.connect(m.plan.Root, func() (err error) {
		line, err = write(line[:0])
		if err == nil {
			m.out.Row(m.now, line)
		}
		return err
	}, m.own)
}

func (m *Merge) portAt(n *plan.Node) int {
	return slices.IndexFunc(m.ports, func(p port) bool { return p.node == n })
}

// inputRank orders inputs as the statement reads them, which no other statement can change.
func (m *Merge) inputRank(input int) int { return max(slices.Index(m.Inputs, input), 0) }

// own compiles the nodes that connect cannot: the ports and the stateful operators.
func (m *Merge) own(n *plan.Node, next push) bool {
	if !n.Merged {
		in := m.newInlet(m.ports[m.portAt(n)], next)
		m.operators, m.receivers[m.portAt(n)] = append(m.operators, in), in
		return true
	}
	if _, inInlet := n.Op.(*plan.Substream); inInlet || !n.Stateful() {
		return false
	}
	next = m.counted(n, next)
	switch op := n.Op.(type) {
	case *plan.Group:
		m.addGroup(n, op, next)
	case *plan.Join:
		j := m.newJoin(n, op, next)
		m.connect(n.Inputs[0], j.pushLeft, m.own)
		m.connect(n.Inputs[1], j.pushRight, m.own)
		m.operators = append(m.operators, j)
	case *plan.Analytic:
		a := m.newAnalytic(op, next)
		m.connect(n.Inputs[0], a.push, m.own)
		m.operators = append(m.operators, a)
	case *plan.Match:
		matcher := m.newMatcher(n, op, next)
		m.connect(n.Inputs[0], matcher.push, m.own)
		m.operators = append(m.operators, matcher)
	}
	return true
}

// emit pushes a row that n made, and sets it aside if anything above fails on it.
func (m *Merge) emit(n *plan.Node, next push) {
	m.expanded = 0
	if err := next(); err != nil {
		m.setAside(n.Live, err)
	}
}

func (m *Merge) setAside(columns []*plan.Column, err error) {
	var pairs []value.Value
	for _, c := range columns {
		pairs = append(pairs, value.Text(c.Name), *m.register(c))
	}
	m.out.SetAside(m.now, value.RecordOf(pairs).AppendJSON(nil), err)
}

// Add takes a lane's cut, and copies what it keeps. The cuts of one partition
// must come in order. A row below the watermark stays in its window if that is
// open, and is otherwise taken as stamped at the watermark.
func (m *Merge) Add(input, partition int, cut []byte) error {
	if len(cut) == 0 {
		return nil
	}
	r, err := m.unseal(cut)
	if err != nil {
		return err
	}
	for r.More() {
		if i := r.Index(len(m.receivers)); r.Err == nil {
			m.receivers[i].add(input, partition, r)
		}
	}
	return r.Err
}

// Advance emits the rows stamped strictly below the watermark that are not yet
// out. value.MaxTime flushes everything.
func (m *Merge) Advance(watermark value.Time, out Emitter) {
	watermark = min(watermark, value.MaxTime)
	if watermark <= m.watermark {
		return
	}
	m.out = out
	for {
		m.now, m.calls = value.MaxTime, 0
		for _, op := range m.operators {
			m.now = min(m.now, op.due())
		}
		if m.now >= watermark {
			break
		}
		for _, op := range m.operators {
			op.fire(m.now)
		}
	}
	for _, op := range m.operators {
		op.expire(watermark)
	}
	m.watermark, m.out = watermark, nil
}

// Due returns a time such that no watermark at or below it can emit a row. It is
// value.MaxTime if the merge holds nothing that could.
func (m *Merge) Due() value.Time {
	due := value.MaxTime
	for _, op := range m.operators {
		due = min(due, op.due())
	}
	return due
}

// Accepts reports whether an event stamped t can still be added and count in full.
func (m *Merge) Accepts(t value.Time) bool {
	closed := func(p port) bool {
		return p.partial == nil || windowEnd(p.partial.Windows[0], t) < m.watermark
	}
	return t >= m.watermark || !slices.ContainsFunc(m.ports, closed)
}
