package engine

import (
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"slices"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A waitingRow is a row that the watermark has not yet passed.
type waitingRow struct {
	time       value.Time
	sequence   int64
	part       int32
	dropped    bool // by the out-of-order policy of its substream
	start, end int  // of its values, in its run
}

func (w waitingRow) appendTo(dst, values []byte) []byte {
	dst = wire.AppendInt(wire.AppendInt(wire.AppendInt(dst, w.time), w.sequence), w.part)
	return wire.AppendBytes(wire.AppendBool(dst, w.dropped), values)
}

// A run is the waiting rows of one cut, in order.
type run struct {
	input, partition int
	serial           int64
	rows             []waitingRow
	data             []byte
}

func (a *run) before(b *run) bool {
	x, y := &a.rows[0], &b.rows[0]
	if x.time != y.time {
		return x.time < y.time
	}
	return cmp.Or(cmp.Compare(a.input, b.input), cmp.Compare(a.partition, b.partition),
		cmp.Compare(x.sequence, y.sequence), cmp.Compare(x.part, y.part), cmp.Compare(a.serial, b.serial)) < 0
}

// A queue is a heap of things that know their order.
type queue[T interface{ before(T) bool }] []T

func (q queue[T]) Len() int           { return len(q) }
func (q queue[T]) Less(i, j int) bool { return q[i].before(q[j]) }
func (q queue[T]) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue[T]) Push(item any)     { *q = append(*q, item.(T)) }

func (q *queue[T]) Pop() any {
	*q = slices.Delete(*q, len(*q)-1, len(*q))
	return nil
}

// An inlet holds the rows that cross a port, and releases them in the order of
// time, input, partition and sequence.
type inlet struct {
	merge   *Merge
	node    *plan.Node
	columns layout
	next    push
	runs    queue[*run]
	serial  int64

	// With TIMESTAMP BY ... OVER: each key's newest time, by partition.
	keys    *exprs
	newest  map[string]value.Time
	sweepAt int
}

func (m *Merge) newInlet(p port, next push) *inlet {
	in := &inlet{merge: m, node: p.node, columns: m.layout(p.node.Live), next: next}
	if substream, ok := p.reader.Op.(*plan.Substream); ok {
		in.keys, in.newest = m.exprs(substream.Keys), map[string]value.Time{}
	}
	return in
}

func (in *inlet) add(input, partition int, r *wire.Reader) {
	added := in.readRun(input, partition, r)
	for i := range added.rows {
		row := &added.rows[i]
		if in.keys != nil {
			in.orderByKey(added, row)
		}
		row.time = max(row.time, in.merge.watermark)
	}
	in.hold(added)
}

func (in *inlet) readRun(input, partition int, r *wire.Reader) *run {
	in.serial++
	added := &run{input: in.merge.inputRank(input), partition: partition, serial: in.serial, data: slices.Clone(r.Bytes())}
	rows := wire.Reader{Rest: added.data}
	for rows.More() {
		row := waitingRow{time: value.Time(rows.Int()), sequence: rows.Int(), part: int32(rows.Int()), dropped: rows.Bool()}
		size := len(rows.Bytes())
		row.end = len(added.data) - len(rows.Rest)
		row.start = row.end - size
		if added.rows == nil {
			added.rows = make([]waitingRow, 0, len(added.data)/max(row.end, 1)*9/8+1) // later rows can be shorter
		}
		added.rows = append(added.rows, row)
	}
	if rows.Err != nil {
		r.Fail()
		added.rows = nil
	}
	return added
}

func (in *inlet) hold(added *run) {
	byTime := func(a, b waitingRow) int { return cmp.Compare(a.time, b.time) }
	if !slices.IsSortedFunc(added.rows, byTime) {
		slices.SortFunc(added.rows, func(a, b waitingRow) int { return cmp.Or(byTime(a, b), cmp.Compare(a.end, b.end)) })
	}
	if len(added.rows) > 0 {
		heap.Push(&in.runs, added)
	}
}

func (in *inlet) load(from *run, row *waitingRow) { in.columns.decode(from.data[row.start:row.end]) }

// orderByKey applies the out-of-order policy within the row's substream.
func (in *inlet) orderByKey(from *run, row *waitingRow) {
	policy := in.merge.program.options.Time
	in.load(from, row)
	in.merge.scratch, _ = in.keys.appendKey(wire.AppendInt(in.merge.scratch[:0], from.partition)) // the lane checked it
	newest, known := in.newest[string(in.merge.scratch)]
	if limit := newest.Add(-policy.OutOfOrder); known && row.time < limit {
		row.time, row.dropped = limit, policy.Drop
	} else if !known || row.time > newest {
		in.newest[string(in.merge.scratch)] = row.time
	}
}

func (in *inlet) due() value.Time {
	if len(in.runs) == 0 {
		return value.MaxTime
	}
	return in.runs[0].rows[0].time
}

func (in *inlet) fire(t value.Time) {
	for in.due() == t {
		first := in.runs[0]
		row := &first.rows[0]
		in.load(first, row)
		if row.dropped {
			in.merge.setAside(in.node.Live, fmt.Errorf("%w: it is out of order for its key", ErrDropped))
		} else {
			in.merge.emit(in.node, in.next)
		}
		first.rows = first.rows[1:]
		if len(first.rows) == 0 {
			heap.Pop(&in.runs)
		} else if len(in.runs) > 1 {
			heap.Fix(&in.runs, 0)
		}
	}
}

// expire forgets the keys that no row at or above the watermark can be behind.
func (in *inlet) expire(watermark value.Time) {
	if len(in.newest) > in.sweepAt {
		maps.DeleteFunc(in.newest, func(_ string, newest value.Time) bool { return newest <= watermark })
		in.sweepAt = 2 * len(in.newest)
	}
}

func (in *inlet) save(w *snapshotWriter) {
	var rows []byte
	for _, held := range slices.SortedFunc(slices.Values(in.runs), func(a, b *run) int { return cmp.Compare(a.serial, b.serial) }) {
		rows = rows[:0]
		for _, row := range held.rows {
			rows = row.appendTo(rows, held.data[row.start:row.end])
		}
		b := wire.AppendInt(wire.AppendInt(wire.AppendBool(w.begin(), true), held.input), held.partition)
		w.end(wire.AppendBytes(b, rows))
	}
	for key, newest := range in.newest {
		w.end(wire.AppendInt(wire.AppendBytes(wire.AppendBool(w.begin(), false), key), newest))
	}
}

func (in *inlet) restore(r *wire.Reader) {
	switch isRun := r.Bool(); {
	case isRun:
		inputs := in.merge.Inputs
		in.hold(in.readRun(inputs[r.Index(len(inputs))], int(r.Int()), r))
	case in.newest != nil:
		key := string(r.Bytes())
		in.newest[key] = value.Time(r.Int())
	default:
		r.Fail()
	}
}
