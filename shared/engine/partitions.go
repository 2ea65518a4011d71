package engine

import (
	"container/list"

	"sluice/shared/engine/internal/wire"
	"sluice/shared/value"
)

// A history is what an analytic function or a pattern keeps of one partition.
type history interface {
	encode(dst []byte) []byte
	decode(r *wire.Reader)
	// release gives back what the garbage collector cannot take.
	release()
}

// partitions holds a history for each key of a PARTITION BY, and forgets one that
// has had no row for a whole duration. It has no timers: rows come out as they go in.
type partitions[H history] struct {
	merge    *Merge
	keys     *exprs
	duration value.Time
	create   func() H
	byKey    map[string]*list.Element
	byAge    list.List // of *partition[H], the longest unused first
	key      []byte
}

type partition[H history] struct {
	key     string
	used    value.Time
	history H
}

// current returns the history of the row in hand.
func (p *partitions[H]) current() (h H, err error) {
	if p.key, err = p.keys.appendKey(p.key[:0]); err != nil {
		return h, err
	}
	p.expire(p.merge.now)
	return p.use(p.key, p.merge.now), nil
}

func (p *partitions[H]) use(key []byte, t value.Time) H {
	element := p.byKey[string(key)]
	if element == nil {
		if p.byKey == nil {
			p.byKey = map[string]*list.Element{}
		}
		created := &partition[H]{key: string(key), history: p.create()}
		element = p.byAge.PushBack(created)
		p.byKey[created.key] = element
	}
	p.byAge.MoveToBack(element)
	found := element.Value.(*partition[H])
	found.used = t
	return found.history
}

func (*partitions[H]) due() value.Time { return value.MaxTime }
func (*partitions[H]) fire(value.Time) {}

func (p *partitions[H]) expire(watermark value.Time) {
	for element := p.byAge.Front(); element != nil; element = p.byAge.Front() {
		oldest := element.Value.(*partition[H])
		if oldest.used+p.duration >= watermark {
			return
		}
		oldest.history.release()
		delete(p.byKey, oldest.key)
		p.byAge.Remove(element)
	}
}

func (p *partitions[H]) save(w *snapshotWriter) {
	for element := p.byAge.Front(); element != nil; element = element.Next() {
		held := element.Value.(*partition[H])
		w.end(held.history.encode(wire.AppendInt(wire.AppendBytes(w.begin(), held.key), held.used)))
	}
}

func (p *partitions[H]) restore(r *wire.Reader) { p.use(r.Bytes(), r.Time()).decode(r) }
