package engine

import (
	"container/heap"

	"sluice/shared/engine/internal/wire"
	"sluice/shared/plan"
	"sluice/shared/value"
)

// sessions runs a session window. Each key of its PARTITION BY has one session
// open at most, whose bounds all the groups in it share.
type sessions struct {
	*groupOutput
	window    *plan.Window
	partition *exprs
	open      map[string]*session
	timers    queue[*session]
}

type session struct {
	key         string
	start, last value.Time
	timer       value.Time // its end as it was last worked out; rows only put that off
	groups      keyTable
}

func (a *session) before(b *session) bool {
	return a.timer < b.timer || a.timer == b.timer && a.key < b.key
}

func newSessions(out *groupOutput, w *plan.Window) *sessions {
	return &sessions{groupOutput: out, window: w, partition: out.merge.exprs(w.Partition), open: map[string]*session{}}
}

// end is the timeout, or the first multiple of the maximum at which the session is that long.
func (s *sessions) end(of *session) value.Time {
	return min(of.last+s.window.Timeout, ceiling(of.start+s.window.Size, s.window.Size, 0))
}

func (s *sessions) begin(key []byte, start, last value.Time) *session {
	opened := &session{key: string(key), start: start, last: last}
	opened.timer, s.open[opened.key] = s.end(opened), opened
	heap.Push(&s.timers, opened)
	return opened
}

func (s *sessions) add(keys, args []value.Value) (err error) {
	m := s.merge
	if m.scratch, err = s.partition.appendKey(m.scratch[:0]); err != nil {
		return err
	}
	current := s.open[string(m.scratch)]
	if current == nil {
		current = s.begin(m.scratch, m.now, m.now)
	}
	current.last = m.now
	s.setKey(keys)
	s.pool.Add(s.cell(&current.groups), args)
	return nil
}

func (s *sessions) due() value.Time {
	if len(s.timers) == 0 {
		return value.MaxTime
	}
	return s.timers[0].timer
}

func (s *sessions) fire(t value.Time) {
	for s.due() == t {
		first := s.timers[0]
		if s.end(first) == t {
			s.emitAll(s.window, &first.groups)
			if first.last+s.window.Timeout == t {
				delete(s.open, first.key)
				heap.Pop(&s.timers)
				continue
			}
			first.start = t // it was cut at its maximum, and goes on as a new one
		}
		first.timer = s.end(first)
		heap.Fix(&s.timers, 0)
	}
}

func (*sessions) expire(value.Time) {}

func (s *sessions) save(w *snapshotWriter) {
	for _, open := range s.timers {
		b := wire.AppendInt(wire.AppendInt(wire.AppendBytes(w.begin(), open.key), open.start), open.last)
		b = wire.AppendInt(b, len(open.groups.entries))
		for i := range open.groups.entries {
			e := &open.groups.entries[i]
			b = s.pool.Encode(wire.AppendBytes(b, open.groups.spelling(e)), e.cell)
		}
		w.end(b)
	}
}

func (s *sessions) restore(r *wire.Reader) {
	opened := s.begin(r.Bytes(), r.Time(), r.Time())
	for range r.Count() {
		s.readKey(r)
		s.pool.Merge(s.cell(&opened.groups), r)
	}
}
