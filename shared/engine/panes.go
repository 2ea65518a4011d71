package engine

import (
	"bytes"
	"slices"

	"github.com/gammazero/deque"
	"github.com/tidwall/btree"

	"sluice/shared/engine/aggregate"
	"sluice/shared/engine/internal/wire"
	"sluice/shared/plan"
	"sluice/shared/value"
)

// ceiling returns the first time from t on that is a whole number of steps, and
// then the offset, after the start of the year 1.
func ceiling(t, step, offset value.Time) value.Time {
	past := (t - value.FirstTime - offset) % step
	if past > 0 {
		return t - past + step
	}
	return t - past
}

// windowEnd returns the end of the first window that can hold t.
func windowEnd(w *plan.Window, t value.Time) value.Time {
	if w.Hop <= 1 {
		return t
	}
	return ceiling(t, w.Hop, w.Offset)
}

// A paneCutter cuts time at every start and every end of a window, so a window
// is a whole number of panes. A sliding window has a pane for each instant.
type paneCutter struct {
	*plan.Window
	from, to value.Time // a stretch that is known to lie in one pane, which ends at to
}

func (c *paneCutter) end(t value.Time) value.Time {
	if t <= c.from || t > c.to {
		if c.from, c.to = t-1, t; c.Hop > 1 {
			closes, opens := ceiling(t, c.Hop, c.Offset), ceiling(t, c.Hop, c.Offset-c.Size)
			c.from, c.to = max(closes, opens)-c.Hop, min(closes, opens)
		}
	}
	return c.to
}

// panes runs a tumbling, hopping or sliding window. A row goes to one pane. A
// tumbling window is one pane. For the others, each group has a running total
// that its share of a pane enters once and leaves once.
type panes struct {
	*groupOutput
	cutter paneCutter
	open   btree.Map[value.Time, *keyTable] // by their ends
	first  value.Time                       // the least key of open
	last   *keyTable                        // the pane that was last used, which ends at lastAt
	lastAt value.Time
	spare  *keyTable

	totals  map[string]*total
	parts   deque.Deque[totalPart] // in the order of their ends
	listed  []*total               // hopping: all the totals; sliding: those that changed
	sorted  bool
	nextHop value.Time // matters only while there are parts
}

type total struct {
	name    []byte // the key and then its note
	keySize int32
	cell    aggregate.Cell
	parts   int32
	listed  bool
}

func (t *total) key() []byte      { return t.name[:t.keySize] }
func (t *total) spelling() []byte { return spellingOf(t.key(), t.name[t.keySize:]) }

type totalPart struct {
	end   value.Time
	total *total
	cell  aggregate.Cell
}

func newPanes(out *groupOutput, w *plan.Window) *panes {
	return &panes{groupOutput: out, cutter: paneCutter{Window: w}, first: value.MaxTime, totals: map[string]*total{}}
}

func (p *panes) pane(end value.Time) *keyTable {
	if p.last != nil && p.lastAt == end {
		return p.last
	}
	pane, found := p.open.Get(end)
	if !found {
		if pane, p.spare = p.spare, nil; pane == nil {
			pane = new(keyTable)
		}
		p.open.Set(end, pane)
		p.first = min(p.first, end)
	}
	p.last, p.lastAt = pane, end
	return pane
}

func (p *panes) add(keys, args []value.Value) error {
	p.setKey(keys)
	p.pool.Add(p.cell(p.pane(p.cutter.end(p.merge.now))), args)
	return nil
}

// A partialReceiver adds what the lanes aggregated. The order does not matter,
// so nothing has to wait.
type partialReceiver struct{ *panes }

func (p partialReceiver) add(_, _ int, r *wire.Reader) {
	var last value.Time
	for range r.Count() {
		last += r.Time()
		end := last
		if windowEnd(p.cutter.Window, end) < p.merge.watermark {
			end = p.cutter.end(p.merge.watermark)
		}
		p.readKey(r)
		p.pool.Merge(p.cell(p.pane(end)), r)
	}
}

func (p *panes) due() value.Time {
	due := value.MaxTime
	if p.first != value.MaxTime {
		due = windowEnd(p.cutter.Window, p.first)
	}
	switch {
	case p.parts.Len() == 0:
		return due
	case p.cutter.Kind == plan.Sliding:
		return min(due, p.parts.Front().end+p.cutter.Size)
	}
	return min(due, p.nextHop)
}

func (p *panes) fire(t value.Time) {
	if p.due() != t {
		return
	}
	w := p.cutter.Window
	for p.first <= t {
		end, pane, _ := p.open.PopMin()
		if p.first = value.MaxTime; p.open.Len() > 0 {
			p.first, _, _ = p.open.Min()
		}
		if w.Kind == plan.Tumbling {
			p.emitAll(w, pane)
		} else {
			for i := range pane.entries {
				e := &pane.entries[i]
				p.enter(end, pane.key(e), pane.note(e), e.cell)
			}
			pane.reset()
		}
		if p.last = nil; len(pane.index) <= 1<<16 {
			p.spare = pane
		}
	}
	for p.parts.Len() > 0 && p.parts.Front().end <= t-w.Size {
		p.leave(p.parts.PopFront())
	}
	p.emitTotals()
	p.nextHop = t + w.Hop
}

func (p *panes) list(t *total) {
	if !t.listed {
		t.listed, p.listed, p.sorted = true, append(p.listed, t), false
	}
}

func (p *panes) enter(end value.Time, key, note []byte, cell aggregate.Cell) {
	t := p.totals[string(key)]
	if t == nil {
		t = &total{name: slices.Concat(key, note), keySize: int32(len(key)), cell: p.pool.New()}
		p.totals[value.TextBytes(t.key()).Text()] = t // the name never changes, so the map can borrow it
	}
	t.parts++
	p.pool.Enter(t.cell, cell)
	p.parts.PushBack(totalPart{end, t, cell})
	p.list(t)
}

func (p *panes) leave(part totalPart) {
	t := part.total
	p.pool.Leave(t.cell, part.cell)
	p.pool.Free(part.cell)
	p.list(t)
	if t.parts--; t.parts == 0 {
		p.pool.Free(t.cell)
		delete(p.totals, string(t.key()))
	}
}

func (p *panes) emitTotals() {
	p.listed = slices.DeleteFunc(p.listed, func(t *total) bool { return t.parts == 0 })
	if !p.sorted {
		slices.SortFunc(p.listed, func(a, b *total) int { return bytes.Compare(a.key(), b.key()) })
		p.sorted = true
	}
	for _, t := range p.listed {
		p.emit(p.cutter.Window, t.spelling(), t.cell)
	}
	p.forgetChanges()
}

func (p *panes) forgetChanges() {
	if p.cutter.Kind == plan.Sliding {
		for _, t := range p.listed {
			t.listed = false
		}
		p.listed = slices.Delete(p.listed, 0, len(p.listed))
	}
}

func (*panes) expire(value.Time) {}

func (p *panes) save(w *snapshotWriter) {
	for part := range p.parts.Iter() {
		b := wire.AppendInt(wire.AppendBool(w.begin(), true), p.nextHop-part.end)
		w.end(p.appendPart(b, part.end, part.total.spelling(), part.cell))
	}
	p.open.Scan(func(end value.Time, pane *keyTable) bool {
		for i := range pane.entries {
			e := &pane.entries[i]
			w.end(p.appendPart(wire.AppendBool(w.begin(), false), end, pane.spelling(e), e.cell))
		}
		return true
	})
}

func (p *panes) restore(r *wire.Reader) {
	if entered := r.Bool(); !entered {
		end := r.Time()
		p.readKey(r)
		p.pool.Merge(p.cell(p.pane(end)), r)
		return
	}
	ahead, end, cell := r.Time(), r.Time(), p.pool.New()
	p.nextHop = end + ahead
	p.readKey(r)
	p.pool.Merge(cell, r)
	p.enter(end, p.key, p.note(), cell)
	p.forgetChanges()
}
