package engine

import (
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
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
	byKey    keyed[partition[H]]
	// The ends of a list of all the partitions, in the order of their last use.
	oldest, newest *slot[partition[H]]
	key            []byte
}

type partition[H history] struct {
	older, newer *slot[partition[H]]
	used         value.Time
	history      H
}

// current returns the history of the row in hand.
func (p *partitions[H]) current() (h H, err error) {
	p.key, err = p.keys.appendKey(p.key[:0])
	if err != nil {
		return h, err
	}
	p.expire(p.merge.now)
	return p.use(p.key, p.merge.now), nil
}

func (p *partitions[H]) use(key []byte, t value.Time) H {
	s, isNew := p.byKey.add(key)
	if isNew {
		s.state.history = p.create()
	} else {
		p.unlink(s)
	}
	s.state.older, s.state.newer = p.newest, nil
	if p.newest == nil {
		p.oldest = s
	} else {
		p.newest.state.newer = s
	}
	p.newest, s.state.used = s, t
	return s.state.history
}

func (p *partitions[H]) unlink(s *slot[partition[H]]) {
	older, newer := s.state.older, s.state.newer
	if older == nil {
		p.oldest = newer
	} else {
		older.state.newer = newer
	}
	if newer == nil {
		p.newest = older
	} else {
		newer.state.older = older
	}
}

func (*partitions[H]) due() value.Time { return value.MaxTime }
func (*partitions[H]) fire(value.Time) {}

func (p *partitions[H]) expire(watermark value.Time) {
	for s := p.oldest; s != nil && s.state.used+p.duration < watermark; s = p.oldest {
		s.state.history.release()
		p.byKey.remove(s)
		p.unlink(s)
	}
}

func (p *partitions[H]) save(w *snapshotWriter) {
	for s := p.oldest; s != nil; s = s.state.newer {
		w.end(s.state.history.encode(wire.AppendInt(wire.AppendBytes(w.begin(), s.key), s.state.used)))
	}
}

func (p *partitions[H]) restore(r *wire.Reader) { p.use(r.Bytes(), value.Time(r.Int())).decode(r) }
