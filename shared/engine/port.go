package engine

import (
	"encoding/binary"
	"slices"

	"sluice/shared/engine/aggregate"
	"sluice/shared/engine/internal/wire"
	"sluice/shared/plan"
	"sluice/shared/value"
)

// A port is where rows cross from the lanes to the merge. A cut has a section
// for each port that any row reached.
type port struct {
	node   *plan.Node // the last that runs in a lane
	reader *plan.Node
	// partial is the reader, if lanes can aggregate for it.
	partial *plan.Group
}

func (s *Statement) addPorts(n *plan.Node) {
	inputs := n.Inputs
	if join, ok := n.Op.(*plan.Join); ok && join.Reference != nil {
		inputs = inputs[:1]
	}
	for _, input := range inputs {
		if !n.Merged || input.Merged {
			continue
		}
		p := port{node: input, reader: n}
		if g, ok := n.Op.(*plan.Group); ok && aggregatesAhead(g) {
			p.partial = g
		}
		s.ports = append(s.ports, p)
	}
}

func aggregatesAhead(g *plan.Group) bool {
	ordered := func(a *plan.Aggregate) bool { return !aggregate.OrderFree(a) }
	return len(g.Windows) == 1 && g.Windows[0].Hop > 1 && !slices.ContainsFunc(g.Aggregates, ordered)
}

func (l *Lane) outlet(index int, p port) (outlet, push) {
	if p.partial != nil {
		o := &partialOutlet{index: index, machine: l.machine, grouper: l.grouper(p.partial), panes: paneCutter{Window: p.partial.Windows[0]}}
		return o, o.push
	}
	o := &rowOutlet{index: index, lane: l, columns: l.layout(p.node.Live)}
	return o, o.push
}

// A rowOutlet passes on each row with its place in the order.
type rowOutlet struct {
	index     int
	lane      *Lane
	columns   layout
	rows, row []byte
	committed int
}

func (o *rowOutlet) push() error {
	o.row = o.columns.encode(o.row[:0])
	o.rows = waitingRow{time: o.lane.now, sequence: o.lane.event.Sequence, part: int32(o.lane.event.Part)}.appendTo(o.rows, o.row)
	return nil
}

func (o *rowOutlet) commit()   { o.committed = len(o.rows) }
func (o *rowOutlet) rollback() { o.rows = o.rows[:o.committed] }

func (o *rowOutlet) cut(dst []byte) []byte {
	if len(o.rows) > 0 {
		dst = wire.AppendBytes(wire.AppendInt(dst, o.index), o.rows)
	}
	o.rows, o.committed = o.rows[:0], 0
	return dst
}

// A partialOutlet aggregates rows by pane and key. It tells keys apart by their
// spelling, which is quicker, and leaves it to the merge to see that 1 is 1.0.
type partialOutlet struct {
	*grouper
	index   int
	machine *machine
	panes   paneCutter
	groups  keyTable // a key is the pane's end and then the encoded values

	// The rows of the event in hand. The last one's arguments are still in the grouper.
	stagedKeys []byte
	stagedEnds []int
	stagedArgs []value.Value
}

const paneEndSize = 8

func (o *partialOutlet) push() error {
	if len(o.stagedEnds) > 0 {
		o.stagedArgs = append(o.stagedArgs, o.args.values...)
	}
	keys, _, err := o.evaluate()
	if err != nil {
		return err
	}
	staged := binary.LittleEndian.AppendUint64(o.stagedKeys, uint64(o.panes.end(o.machine.now)))
	for _, key := range keys {
		staged = key.Encode(staged)
	}
	o.stagedKeys, o.stagedEnds = staged, append(o.stagedEnds, len(staged))
	return nil
}

func (o *partialOutlet) commit() {
	start, width := 0, len(o.args.values)
	for i, end := range o.stagedEnds {
		e, isNew := o.groups.add(o.stagedKeys[start:end])
		if isNew {
			e.cell = o.pool.New()
		}
		args := o.args.values
		if i < len(o.stagedEnds)-1 {
			args = o.stagedArgs[i*width:]
		}
		o.pool.Add(e.cell, args)
		start = end
	}
	o.rollback()
}

func (o *partialOutlet) rollback() {
	o.stagedKeys, o.stagedEnds, o.stagedArgs = o.stagedKeys[:0], o.stagedEnds[:0], o.stagedArgs[:0]
}

func (o *partialOutlet) cut(dst []byte) []byte {
	if len(o.groups.entries) == 0 {
		return dst
	}
	dst = wire.AppendInt(wire.AppendInt(dst, o.index), len(o.groups.entries))
	for i := range o.groups.entries {
		e := &o.groups.entries[i]
		key := o.groups.key(e)
		dst = o.appendPart(dst, value.Time(binary.LittleEndian.Uint64(key)), key[paneEndSize:], e.cell)
		o.pool.Free(e.cell)
	}
	o.groups.reset()
	return dst
}
