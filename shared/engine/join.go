package engine

import (
	"slices"

	"github.com/gammazero/deque"

	"sluice/shared/engine/internal/wire"
	"sluice/shared/plan"
	"sluice/shared/value"
)

// A streamJoin pairs each row, as it comes, with the held rows of the other side
// that have its key. So a pair is stamped with the later of its two times.
type streamJoin struct {
	*plan.Join
	merge       *Merge
	node        *plan.Node
	left, right joinSide
	test        condition
	next        push
}

type joinSide struct {
	columns layout
	key     joinKey
	// A row can match one of the other side that is from wait to keep later.
	wait, keep value.Time
	rows       deque.Deque[*heldRow] // oldest first
	chains     map[string]*chain
}

// A chain is the held rows that have one key, oldest first.
type chain struct {
	key         string
	first, last *heldRow
}

type heldRow struct {
	time    value.Time
	values  []value.Value
	matched bool
	chain   *chain // nil if its key is NULL
	next    *heldRow
}

func (m *Merge) newJoin(n *plan.Node, op *plan.Join, next push) *streamJoin {
	side := func(input *plan.Node, keys []*plan.Expr, wait, keep value.Time) joinSide {
		return joinSide{columns: m.layout(input.Live), key: joinKey{exprs: m.exprs(keys)}, wait: wait, keep: max(keep, 0), chains: map[string]*chain{}}
	}
	return &streamJoin{
		Join: op, merge: m, node: n, test: m.condition(op.Condition), next: next,
		left:  side(n.Inputs[0], op.LeftKeys, op.Low, op.High),
		right: side(n.Inputs[1], op.RightKeys, -op.High, -op.Low),
	}
}

func (j *streamJoin) pushLeft() error  { return j.push(&j.left, &j.right) }
func (j *streamJoin) pushRight() error { return j.push(&j.right, &j.left) }

func (j *streamJoin) push(own, other *joinSide) error {
	key, hasKey, err := own.key.get()
	if err != nil {
		return err
	}
	now := j.merge.now
	j.expire(now)
	row := &heldRow{time: now, values: own.columns.appendCopies(make([]value.Value, 0, len(own.columns)))}
	if candidates := other.chains[string(key)]; hasKey && candidates != nil {
		for held := candidates.first; held != nil && now-held.time >= other.wait; held = held.next {
			other.columns.load(held.values)
			if t, err := j.test(); err != nil {
				j.merge.setAside(slices.Concat(j.node.Inputs[0].Live, j.node.Inputs[1].Live), err)
			} else if t == yes {
				row.matched, held.matched = true, true
				j.merge.emit(j.node, j.next)
			}
		}
	}
	if hasKey || j.Outer && own == &j.left {
		own.hold(row, key, hasKey)
	}
	return nil
}

func (s *joinSide) hold(row *heldRow, key []byte, hasKey bool) {
	s.rows.PushBack(row)
	if !hasKey {
		return
	}
	if row.chain = s.chains[string(key)]; row.chain == nil {
		row.chain = &chain{key: string(key), first: row}
		s.chains[row.chain.key] = row.chain
	} else {
		row.chain.last.next = row
	}
	row.chain.last = row
}

// expiry returns the last time at which the oldest row can match.
func (s *joinSide) expiry() value.Time {
	if s.rows.Len() == 0 {
		return value.MaxTime
	}
	return s.rows.Front().time + s.keep
}

func (s *joinSide) dropOldest() *heldRow {
	row := s.rows.PopFront()
	if c := row.chain; c != nil {
		if c.first = row.next; c.first == nil {
			delete(s.chains, c.key)
		}
	}
	return row
}

func (j *streamJoin) due() value.Time {
	if !j.Outer {
		return value.MaxTime
	}
	return j.left.expiry()
}

func (j *streamJoin) fire(t value.Time) {
	for j.due() == t {
		if row := j.left.dropOldest(); !row.matched {
			j.left.columns.load(row.values)
			j.right.columns.clear()
			j.merge.emit(j.node, j.next)
		}
	}
}

func (j *streamJoin) expire(watermark value.Time) {
	for j.left.expiry() < watermark {
		j.left.dropOldest()
	}
	for j.right.expiry() < watermark {
		j.right.dropOldest()
	}
}

func (j *streamJoin) save(w *snapshotWriter) {
	for _, side := range []*joinSide{&j.left, &j.right} {
		for row := range side.rows.Iter() {
			b := wire.AppendBool(wire.AppendInt(wire.AppendBool(w.begin(), side == &j.left), row.time), row.matched)
			if b = wire.AppendBool(value.ArrayOf(row.values).Encode(b), row.chain != nil); row.chain != nil {
				b = wire.AppendBytes(b, row.chain.key)
			}
			w.end(b)
		}
	}
}

func (j *streamJoin) restore(r *wire.Reader) {
	side := &j.right
	if r.Bool() {
		side = &j.left
	}
	row := &heldRow{time: r.Time(), matched: r.Bool(), values: r.Value().Clone().Items()}
	if r.Bool() {
		side.hold(row, r.Bytes(), true)
	} else {
		side.hold(row, nil, false)
	}
	if len(row.values) != len(side.columns) {
		r.Fail()
	}
}
