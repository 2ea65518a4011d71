package engine

import (
	"slices"

	"github.com/gammazero/deque"

	"sluice/shared/query/engine/container"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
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
	restored    int64 // how many rows it has read from snapshots
}

type joinSide struct {
	columns layout
	key     joinKey
	// A row can match one of the other side that is from minGap to maxGap later.
	minGap, maxGap value.Time

	rows    deque.Deque[heldRow] // oldest first
	dropped int                  // how many rows have left, and so the number of the oldest
	byKey   container.Map[rowList]
	block   []byte // the values of the latest rows
	bytes   int    // of all the held rows' values
}

// A rowList is the held rows that have one key, by the numbers of the oldest and the newest.
type rowList struct{ first, last int }

type heldRow struct {
	time value.Time
	// In a shard, the values of an outer join's left row are followed by its order.
	values  []byte
	list    *container.Slot[rowList] // nil if its key is NULL
	next    int32                    // how many rows further on the next one of its list is; 0 if there is none
	matched bool
}

func (m *Merge) newJoin(n *plan.Node, op *plan.Join, next push) *streamJoin {
	side := func(input *plan.Node, keys []*plan.Expr, minGap, maxGap value.Time) joinSide {
		return joinSide{columns: m.layout(input.Live), key: m.joinKey(keys), minGap: minGap, maxGap: maxGap}
	}
	return &streamJoin{
		Join:  op,
		merge: m,
		node:  n,
		left:  side(n.Inputs[0], op.LeftKeys, op.Low, op.High),
		right: side(n.Inputs[1], op.RightKeys, -op.High, -op.Low),
		test:  m.condition(op.Condition),
		next:  next,
	}
}

func (j *streamJoin) pushLeft() error  { return j.push(&j.left, &j.right) }
func (j *streamJoin) pushRight() error { return j.push(&j.right, &j.left) }

func (j *streamJoin) push(own, other *joinSide) error {
	key, hasKey, err := own.key.get()
	if err != nil {
		return err
	}
	m := j.merge
	j.expire(m.now)
	matched := false
	if hasKey {
		matched = j.pair(other, other.byKey.Find(key))
	}
	canMatchLater := hasKey && own.maxGap >= 0
	mayGoOutAlone := j.Outer && own == &j.left
	if canMatchLater || mayGoOutAlone {
		// Emitting a pair has left this side's registers as they were.
		m.scratch = own.columns.encode(m.scratch[:0])
		if mayGoOutAlone && m.shard != nil {
			m.scratch = append(m.scratch, m.shard.cause...)
		}
		own.hold(heldRow{time: m.now, values: m.scratch, matched: matched}, key, hasKey)
	}
	return nil
}

// pair tries the current row with those rows of a list that lie in its range of time.
func (j *streamJoin) pair(other *joinSide, candidates *container.Slot[rowList]) (matched bool) {
	if candidates == nil {
		return false
	}
	i := candidates.State.first - other.dropped
	for {
		held := other.rows.At(i)
		tooRecent := j.merge.now-held.time < other.minGap
		if tooRecent {
			return matched
		}
		other.columns.decode(held.values)
		passes, err := j.test()
		if err != nil {
			j.merge.setAside(slices.Concat(j.node.Inputs[0].Live, j.node.Inputs[1].Live), err)
		} else if passes == yes {
			matched = true
			held.matched = true
			other.rows.Set(i, held)
			j.merge.emit(j.node, j.next)
		}
		if held.next == 0 {
			return matched
		}
		i += int(held.next)
	}
}

// blockSize is how many bytes of rows share an allocation.
const blockSize = 8 << 10

// hold keeps a row, and copies its values.
func (s *joinSide) hold(row heldRow, key []byte, hasKey bool) {
	if len(row.values) > cap(s.block)-len(s.block) {
		s.block = make([]byte, 0, max(blockSize, len(row.values)))
	}
	start := len(s.block)
	s.block = append(s.block, row.values...)
	row.values = s.block[start:]
	s.bytes += len(row.values)
	s.link(row, key, hasKey)
}

// link puts a row at the end of the rows, and of its key's list.
func (s *joinSide) link(row heldRow, key []byte, hasKey bool) {
	if hasKey {
		row.list = s.appendToList(key)
	}
	s.rows.PushBack(row)
}

// appendToList puts the row that is about to be held at the end of its key's list.
func (s *joinSide) appendToList(key []byte) *container.Slot[rowList] {
	number := s.dropped + s.rows.Len()
	slot, isNew := s.byKey.Add(key)
	list := &slot.State
	if isNew {
		list.first = number
	} else {
		last := s.rows.At(list.last - s.dropped)
		last.next = int32(number - list.last)
		s.rows.Set(list.last-s.dropped, last)
	}
	list.last = number
	return slot
}

// expiry returns the last time at which the oldest row can match.
func (s *joinSide) expiry() value.Time {
	if s.rows.Len() == 0 {
		return value.MaxTime
	}
	return s.rows.Front().time + max(s.maxGap, 0)
}

func (s *joinSide) dropOldest() heldRow {
	row := s.rows.PopFront()
	s.dropped++
	s.bytes -= len(row.values)
	if row.next > 0 {
		row.list.State.first += int(row.next)
	} else if row.list != nil {
		s.byKey.Remove(row.list)
	}
	return row
}

func (j *streamJoin) due() value.Time {
	if !j.Outer {
		return value.MaxTime
	}
	return j.left.expiry()
}

// fire emits the left rows of an outer join that have run out of time with no match.
func (j *streamJoin) fire(t value.Time) {
	for j.due() == t {
		row := j.left.dropOldest()
		if !row.matched {
			arrival := j.left.columns.decode(row.values)
			if shard := j.merge.shard; shard != nil {
				shard.setCause(j).add(arrival)
			}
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
