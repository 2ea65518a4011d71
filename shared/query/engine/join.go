package engine

import (
	"slices"

	"github.com/gammazero/deque"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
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
	rows       deque.Deque[heldRow] // oldest first
	dropped    int                  // rows so far, and so the number of the oldest
	chains     keyed[chain]
	block      []byte // the values of the latest rows
}

// A chain is the numbers of the oldest and the newest held row that have one key.
type chain struct{ first, last int }

type heldRow struct {
	time    value.Time
	values  []byte
	chain   *slot[chain] // nil if its key is NULL
	next    int32        // how many rows on the next of its chain is; 0 if there is none
	matched bool
}

func (m *Merge) newJoin(n *plan.Node, op *plan.Join, next push) *streamJoin {
	side := func(input *plan.Node, keys []*plan.Expr, wait, keep value.Time) joinSide {
		return joinSide{columns: m.layout(input.Live), key: joinKey{exprs: m.exprs(keys)}, wait: wait, keep: keep}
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
	// Emitting a pair leaves this side's registers as they are.
	matched := hasKey && j.pair(other, other.chains.find(key))
	if hasKey && own.keep >= 0 || j.Outer && own == &j.left {
		j.merge.scratch = own.columns.encode(j.merge.scratch[:0])
		own.hold(heldRow{time: now, values: j.merge.scratch, matched: matched}, key, hasKey)
	}
	return nil
}

// pair tries the row in hand with the rows of a chain that lie in its time range, and with no other.
func (j *streamJoin) pair(other *joinSide, candidates *slot[chain]) (matched bool) {
	if candidates == nil {
		return false
	}
	for i := candidates.state.first - other.dropped; ; {
		held := other.rows.At(i)
		if j.merge.now-held.time < other.wait {
			break
		}
		other.columns.decode(held.values)
		if t, err := j.test(); err != nil {
			j.merge.setAside(slices.Concat(j.node.Inputs[0].Live, j.node.Inputs[1].Live), err)
		} else if t == yes {
			matched, held.matched = true, true
			other.rows.Set(i, held)
			j.merge.emit(j.node, j.next)
		}
		i += int(held.next)
		if held.next == 0 {
			break
		}
	}
	return matched
}

// blockSize is how many bytes of rows share an allocation.
const blockSize = 8 << 10

// hold copies the row's values.
func (s *joinSide) hold(row heldRow, key []byte, hasKey bool) {
	if len(row.values) > cap(s.block)-len(s.block) {
		s.block = make([]byte, 0, max(blockSize, len(row.values)))
	}
	start := len(s.block)
	s.block = append(s.block, row.values...)
	row.values = s.block[start:]
	if hasKey {
		var isNew bool
		row.chain, isNew = s.chains.add(key)
		c, number := &row.chain.state, s.dropped+s.rows.Len()
		if isNew {
			c.first = number
		} else {
			last := s.rows.At(c.last - s.dropped)
			last.next = int32(number - c.last)
			s.rows.Set(c.last-s.dropped, last)
		}
		c.last = number
	}
	s.rows.PushBack(row)
}

// expiry returns the last time at which the oldest row can match.
func (s *joinSide) expiry() value.Time {
	if s.rows.Len() == 0 {
		return value.MaxTime
	}
	return s.rows.Front().time + max(s.keep, 0)
}

func (s *joinSide) dropOldest() heldRow {
	row := s.rows.PopFront()
	s.dropped++
	if row.next > 0 {
		row.chain.state.first += int(row.next)
	} else if row.chain != nil {
		s.chains.remove(row.chain)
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
			j.left.columns.decode(row.values)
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
			b = wire.AppendBool(wire.AppendBytes(b, row.values), row.chain != nil)
			if row.chain != nil {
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
	row := heldRow{time: value.Time(r.Int()), matched: r.Bool(), values: r.Bytes()}
	if r.Bool() {
		side.hold(row, r.Bytes(), true)
	} else {
		side.hold(row, nil, false)
	}
}
