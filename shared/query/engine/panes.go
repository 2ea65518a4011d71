package engine

import (
	"slices"
	"strings"

	"github.com/gammazero/deque"
	"github.com/tidwall/btree"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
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
		c.from, c.to = t-1, t
		if c.Hop > 1 {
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
	// The open panes by their ends. A sliding window has one at a time, which is kept out of the tree.
	first     value.Time
	firstPane *keyTable
	later     btree.Map[value.Time, *keyTable]
	last      *keyTable // the pane that was last used, which ends at lastAt
	lastAt    value.Time
	spare     *keyTable

	totals  keyed[total]
	parts   deque.Deque[totalPart] // in the order of their ends
	listed  []*slot[total]         // hopping: all the totals; sliding: those that changed
	sorted  bool
	nextHop value.Time // matters only while there are parts
}

// A total borrows the cell of its first part until it has a second.
type total struct {
	note   *[]byte
	cell   aggregate.Cell
	parts  int32
	owns   bool // its cell
	listed bool
}

// spell returns the spelling of a total's key, which is valid until the group in hand changes.
func (p *panes) spell(t *slot[total]) []byte {
	if t.state.note != nil {
		return *t.state.note
	}
	p.spelling = append(p.spelling[:0], t.key...)
	return p.spelling
}

type totalPart struct {
	end   value.Time
	total *slot[total]
	cell  aggregate.Cell
}

func newPanes(out *groupOutput, w *plan.Window) *panes {
	return &panes{groupOutput: out, cutter: paneCutter{Window: w}, first: value.MaxTime}
}

func (p *panes) pane(end value.Time) *keyTable {
	if p.last != nil && p.lastAt == end {
		return p.last
	}
	pane := p.firstPane
	if end != p.first {
		pane, _ = p.later.Get(end)
	}
	if pane == nil {
		pane, p.spare = p.spare, nil
		if pane == nil {
			pane = new(keyTable)
		}
		if end > p.first {
			p.later.Set(end, pane)
		} else {
			if p.firstPane != nil {
				p.later.Set(p.first, p.firstPane)
			}
			p.first, p.firstPane = end, pane
		}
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
		last += value.Time(r.Int())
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
		end, pane := p.first, p.firstPane
		p.first, p.firstPane = value.MaxTime, nil
		if p.later.Len() > 0 {
			p.first, p.firstPane, _ = p.later.PopMin()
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
		p.last = nil
		if len(pane.index) <= 1<<14 {
			p.spare = pane
		}
	}
	for p.parts.Len() > 0 && p.parts.Front().end <= t-w.Size {
		p.leave(p.parts.PopFront())
	}
	p.emitTotals()
	p.nextHop = t + w.Hop
}

func (p *panes) list(t *slot[total]) {
	if !t.state.listed {
		t.state.listed, p.listed, p.sorted = true, append(p.listed, t), false
	}
}

func (p *panes) enter(end value.Time, key, note []byte, cell aggregate.Cell) {
	s, isNew := p.totals.add(key)
	t := &s.state
	if isNew {
		t.cell = cell
		if len(note) > 0 {
			t.note = new(slices.Clone(note))
		}
	}
	if !t.owns && (!isNew || p.pool.Scripted()) {
		only := t.cell
		t.cell, t.owns = p.pool.New(), true
		if !isNew {
			p.pool.Enter(t.cell, only)
		}
	}
	t.parts++
	if t.owns {
		p.pool.Enter(t.cell, cell)
	}
	p.parts.PushBack(totalPart{end, s, cell})
	p.list(s)
}

func (p *panes) leave(part totalPart) {
	t := &part.total.state
	t.parts--
	if t.parts > 0 {
		p.pool.Leave(t.cell, part.cell)
		p.list(part.total)
	} else if p.totals.remove(part.total); t.owns {
		p.pool.Free(t.cell)
	}
	p.pool.Free(part.cell)
}

func (p *panes) emitTotals() {
	p.listed = slices.DeleteFunc(p.listed, func(t *slot[total]) bool { return t.state.parts == 0 })
	if !p.sorted && len(p.listed) > 1 {
		slices.SortFunc(p.listed, func(a, b *slot[total]) int { return strings.Compare(a.key, b.key) })
	}
	p.sorted = true
	for _, t := range p.listed {
		p.emit(p.cutter.Window, p.spell(t), t.state.cell)
	}
	p.forgetChanges()
}

func (p *panes) forgetChanges() {
	if p.cutter.Kind == plan.Sliding {
		for i, t := range p.listed {
			t.state.listed, p.listed[i] = false, nil
		}
		p.listed = p.listed[:0]
	}
}

func (*panes) expire(value.Time) {}

// The kinds of record in a snapshot of panes.
const (
	openPart = iota
	enteredPart
	scriptedTotal
)

func (p *panes) save(w *snapshotWriter) {
	for part := range p.parts.Iter() {
		b := wire.AppendInt(wire.AppendInt(w.begin(), enteredPart), p.nextHop-part.end)
		w.end(p.appendPart(b, part.end, p.spell(part.total), part.cell))
	}
	if p.pool.Scripted() {
		for t := range p.totals.all {
			w.end(p.pool.EncodeTotal(wire.AppendBytes(wire.AppendInt(w.begin(), scriptedTotal), t.key), t.state.cell))
		}
	}
	savePane := func(end value.Time, pane *keyTable) bool {
		for i := range pane.entries {
			e := &pane.entries[i]
			w.end(p.appendPart(wire.AppendInt(w.begin(), openPart), end, pane.spelling(e), e.cell))
		}
		return true
	}
	if p.firstPane != nil {
		savePane(p.first, p.firstPane)
	}
	p.later.Scan(savePane)
}

func (p *panes) restore(r *wire.Reader) {
	switch r.Int() {
	case openPart:
		end := value.Time(r.Int())
		p.readKey(r)
		p.pool.Merge(p.cell(p.pane(end)), r)
	case enteredPart:
		ahead, end, cell := value.Time(r.Int()), value.Time(r.Int()), p.pool.New()
		p.nextHop = end + ahead
		p.readKey(r)
		p.pool.Merge(cell, r)
		p.enter(end, p.key, p.note(), cell)
		p.forgetChanges()
	default:
		if t := p.totals.find(r.Bytes()); t != nil {
			p.pool.RestoreTotal(t.state.cell, r)
		} else {
			r.Fail()
		}
	}
}
