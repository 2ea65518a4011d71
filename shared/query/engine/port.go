package engine

import (
	"encoding/binary"
	"slices"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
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
		if keys := o.keys.list; len(l.ports) == 1 && atMostOneRow(p.node) && len(keys) == 1 && keys[0].at != nil {
			o.short = &shortKeys{column: keys[0].at, cuts: 1}
			return o, func() error { return o.pushAndCommit() } // a method value costs one more call
		}
		return o, o.push
	}
	o := &rowOutlet{index: index, lane: l, columns: l.layout(p.node.Live)}
	return o, o.push
}

// atMostOneRow reports whether an event can give n no second row.
func atMostOneRow(n *plan.Node) bool {
	switch n.Op.(type) {
	case *plan.Scan:
		return true
	case *plan.Filter, *plan.Compute:
		return atMostOneRow(n.Inputs[0])
	}
	return false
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
	return o.lane.spend(len(o.row))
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
	groups  keyTable   // a key is the pane's end and then the encoded values
	short   *shortKeys // only for pushAndCommit
	scratch []byte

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
	o.stagedKeys = appendPaneKey(o.stagedKeys, o.panes.end(o.machine.now), keys)
	o.stagedEnds = append(o.stagedEnds, len(o.stagedKeys))
	return nil
}

func appendPaneKey(dst []byte, end value.Time, keys []value.Value) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(end))
	for _, key := range keys {
		dst = key.Encode(dst)
	}
	return dst
}

// pushAndCommit is for the usual query: one column is the key, and nothing of
// the event can fail after this row.
func (o *partialOutlet) pushAndCommit() error {
	args, err := o.arguments()
	if err != nil {
		return err
	}
	end := o.panes.end(o.machine.now)
	var known *shortKey
	short, isShort := o.short.column.Short()
	if isShort {
		known = o.short.place(short)
		if known.key == short && known.end == end && known.cuts == o.short.cuts {
			o.pool.Add(known.cell, args)
			return nil
		}
	}
	keys, err := o.keys.get()
	if err != nil {
		return err
	}
	o.scratch = appendPaneKey(o.scratch[:0], end, keys)
	cell := o.cell(o.scratch)
	if isShort {
		*known = shortKey{short, end, o.short.cuts, cell}
	}
	o.pool.Add(cell, args)
	return nil
}

// shortKeys remembers the cells of recent groups that have one small key, as
// most have. A hit saves encoding, hashing and comparing the key's bytes.
type shortKeys struct {
	column *value.Value
	places [1 << shortKeyBits]shortKey
	cuts   uint32 // a cut frees every cell; from 1, so that an unused place is never a hit
}

type shortKey struct {
	key  value.Short
	end  value.Time
	cuts uint32
	cell aggregate.Cell
}

const shortKeyBits = 11

func (s *shortKeys) place(key value.Short) *shortKey { return &s.places[key.Hash()>>(64-shortKeyBits)] }

func (o *partialOutlet) cell(key []byte) aggregate.Cell {
	e, isNew := o.groups.add(key)
	if isNew {
		e.cell = o.pool.New()
	}
	return e.cell
}

func (o *partialOutlet) commit() {
	if len(o.stagedEnds) == 0 {
		return
	}
	start, width := 0, len(o.args.values)
	for i, end := range o.stagedEnds {
		args := o.args.values
		if i < len(o.stagedEnds)-1 {
			args = o.stagedArgs[i*width:]
		}
		o.pool.Add(o.cell(o.stagedKeys[start:end]), args)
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
	var last value.Time // each end is written as a step from the one before, which is mostly 0
	for i := range o.groups.entries {
		e := &o.groups.entries[i]
		key := o.groups.key(e)
		end := value.Time(binary.LittleEndian.Uint64(key))
		dst, last = o.appendPart(dst, end-last, key[paneEndSize:], e.cell), end
		o.pool.Free(e.cell)
	}
	o.groups.reset()
	if o.short != nil {
		o.short.cuts++
	}
	return dst
}
