package engine

import (
	"bytes"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A grouper evaluates the keys and the aggregates' arguments of a row.
type grouper struct {
	keys, args *exprs
	pool       *aggregate.Pool
}

func (m *machine) grouper(g *plan.Group) *grouper {
	var args []*plan.Expr
	for _, a := range g.Aggregates {
		args = append(args, a.Args...)
	}
	return &grouper{keys: m.exprs(g.Keys), args: m.exprs(args), pool: aggregate.NewPool(g.Aggregates, m.userAggregate)}
}

func (g *grouper) evaluate() (keys, args []value.Value, err error) {
	keys, err = g.keys.get()
	if err != nil {
		return nil, nil, err
	}
	args, err = g.arguments()
	return keys, args, err
}

func (g *grouper) arguments() ([]value.Value, error) {
	args, err := g.args.get()
	if err != nil {
		return nil, err
	}
	if call, err := g.pool.Prepare(args); err != nil {
		return nil, failure(call.Pos, err)
	}
	return args, nil
}

// appendPart appends one group's share of a pane: the unit of cuts and snapshots.
func (g *grouper) appendPart(dst []byte, end value.Time, spelling []byte, cell aggregate.Cell) []byte {
	return g.pool.Encode(wire.AppendBytes(wire.AppendInt(dst, end), spelling), cell)
}

// A window is an operator that takes rows into groups.
type window interface {
	operator
	add(keys, args []value.Value) error
}

// A groupOutput is what the windows of one GROUP BY share.
type groupOutput struct {
	*grouper
	merge      *Merge
	node       *plan.Node
	group      *plan.Group
	keyColumns layout
	next       push

	key, spelling []byte // of the group in hand
}

func (m *Merge) addGroup(n *plan.Node, g *plan.Group, next push) {
	out := &groupOutput{grouper: m.grouper(g), merge: m, node: n, group: g, keyColumns: m.layout(g.KeyColumns), next: next}
	var windows []window
	for _, w := range g.Windows {
		if w.Kind == plan.Session {
			windows = append(windows, newSessions(out, w))
		} else {
			windows = append(windows, newPanes(out, w))
		}
	}
	if i := m.portAt(n.Inputs[0]); i >= 0 && m.ports[i].partial != nil {
		m.receivers[i] = partialReceiver{windows[0].(*panes)}
	} else {
		m.connect(n.Inputs[0], func() error {
			keys, args, err := out.evaluate()
			for i := 0; i < len(windows) && err == nil; i++ {
				err = windows[i].add(keys, args)
			}
			return err
		}, m.own)
	}
	for _, w := range windows {
		m.operators = append(m.operators, w)
	}
}

// setKey makes some values the group in hand.
func (o *groupOutput) setKey(values []value.Value) {
	o.key, o.spelling = o.key[:0], o.spelling[:0]
	for _, v := range values {
		o.addToKey(v)
	}
}

// addToKey makes the key of most values the same bytes as their spelling, so
// that a group holds them once.
func (o *groupOutput) addToKey(v value.Value) {
	const irregular = 0xff // no encoded value starts so
	switch v.Kind() {
	case value.Null:
		v = value.Value{}
	case value.String:
		v = value.Text(v.Text())
	case value.Bigint:
		v = value.Int(v.Int())
	case value.Float, value.Record, value.Array:
		o.spelling = v.Encode(o.spelling)
		if v.Kind() == value.Float {
			whole := value.Int(int64(v.Float()))
			if equal, _ := value.Equal(whole, v); equal {
				o.key = whole.Encode(o.key)
				return
			}
		}
		o.key = v.AppendKey(append(o.key, irregular))
		return
	}
	start := len(o.key)
	o.key = v.Encode(o.key)
	o.spelling = append(o.spelling, o.key[start:]...)
}

// note returns what a table keeps beside the key in hand.
func (o *groupOutput) note() []byte {
	if bytes.Equal(o.key, o.spelling) {
		return nil
	}
	return o.spelling
}

// spellingOf undoes note.
func spellingOf(key, note []byte) []byte {
	if len(note) == 0 {
		return key
	}
	return note
}

func (t *keyTable) spelling(e *entry) []byte { return spellingOf(t.key(e), t.note(e)) }

// readKey makes the spelling that appendPart wrote the group in hand.
func (o *groupOutput) readKey(r *wire.Reader) {
	o.key, o.spelling = o.key[:0], o.spelling[:0]
	for values := (wire.Reader{Rest: r.Bytes()}); values.More(); {
		o.addToKey(value.Read(&values))
	}
}

// cell returns the cell of the group in hand. Of two spellings of its key, such
// as 1 and 1.0, the same one is kept whichever came first.
func (o *groupOutput) cell(groups *keyTable) aggregate.Cell {
	e, isNew := groups.add(o.key)
	if isNew {
		e.cell = o.pool.New()
	}
	if note := o.note(); isNew || bytes.Compare(note, groups.note(e)) < 0 {
		groups.setNote(e, note)
	}
	return e.cell
}

// emit pushes the row of one group.
func (o *groupOutput) emit(w *plan.Window, spelling []byte, cell aggregate.Cell) {
	m := o.merge
	o.keyColumns.decode(spelling)
	if o.group.WindowID != nil {
		*m.register(o.group.WindowID) = w.ID
	}
	for i, a := range o.group.Aggregates {
		var err error
		*m.register(a.Column), err = o.pool.Result(cell, i)
		if err != nil {
			m.setAside(o.group.KeyColumns, failure(a.Pos, err))
			return
		}
	}
	m.emit(o.node, o.next)
}

// emitAll pushes every group in the order of the keys, and empties the table.
func (o *groupOutput) emitAll(w *plan.Window, groups *keyTable) {
	groups.sort()
	for i := range groups.entries {
		e := &groups.entries[i]
		o.emit(w, groups.spelling(e), e.cell)
		o.pool.Free(e.cell)
	}
	o.keyColumns.clear() // or they would keep all the table's keys alive
	groups.reset()
}
