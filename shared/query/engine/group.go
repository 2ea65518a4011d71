package engine

import (
	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/engine/window"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A groupBy connects the windows of one GROUP BY to the operators below and above it.
type groupBy struct {
	*aggregator
	merge      *Merge
	node       *plan.Node
	group      *plan.Group
	keyColumns layout
	windows    []*windowOperator
	next       push
}

// A windowOperator makes an operator of one window.
type windowOperator struct {
	window    window.Operator
	partition *exprList
}

func (w *windowOperator) due() value.Time              { return w.window.Due() }
func (w *windowOperator) fire(t value.Time)            { w.window.Fire(t) }
func (*windowOperator) expire(value.Time)              {}
func (w *windowOperator) save(records *snapshotWriter) { w.window.Save(records) }
func (w *windowOperator) restore(r *wire.Reader)       { w.window.Restore(r) }

func (m *Merge) addGroupBy(n *plan.Node, op *plan.Group, next push) {
	g := &groupBy{
		aggregator: m.newAggregator(op.Keys, op.Aggregates),
		merge:      m,
		node:       n,
		group:      op,
		keyColumns: m.layout(op.KeyColumns),
		next:       next,
	}
	for _, w := range op.Windows {
		g.windows = append(g.windows, g.newWindow(w))
	}
	if i := m.exchangeAbove(n.Inputs[0]); i >= 0 && m.exchanges[i].partial != nil {
		m.readers[i] = partialReader{merge: m, window: g.windows[0].window.(window.PartialAdder)}
	} else {
		m.connect(n.Inputs[0], g.push, m.takeStateful)
	}
	for _, w := range g.windows {
		m.operators = append(m.operators, w)
	}
}

func (g *groupBy) newWindow(w *plan.Window) *windowOperator {
	groups := &window.Groups{
		Pool:    g.pool,
		Emit:    func(spelling []byte, cell aggregate.Cell) { g.emit(w, spelling, cell) },
		Release: g.keyColumns.clear,
	}
	return &windowOperator{window: w.Kind.Operator(w.Lengths, groups), partition: g.merge.exprs(w.Partition)}
}

func (g *groupBy) push() error {
	keys, args, err := g.evaluate()
	if err != nil {
		return err
	}
	m := g.merge
	for _, w := range g.windows {
		m.scratch = m.scratch[:0]
		if len(w.partition.list) > 0 {
			m.scratch, err = w.partition.appendKey(m.scratch)
			if err != nil {
				return err
			}
		}
		w.window.Add(m.now, m.scratch, keys, args)
	}
	return nil
}

// emit pushes the row of one group.
func (g *groupBy) emit(w *plan.Window, spelling []byte, cell aggregate.Cell) {
	m := g.merge
	g.keyColumns.decode(spelling)
	if g.group.WindowID != nil {
		*m.register(g.group.WindowID) = w.ID
	}
	for i, call := range g.calls {
		var err error
		*m.register(call.Column), err = g.pool.Result(cell, i)
		if err != nil {
			m.setAside(g.group.KeyColumns, failure(call.Pos, err))
			return
		}
	}
	m.emit(g.node, g.next)
}
