package engine

import (
	"container/heap"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// sessions runs a session window. Each key of its PARTITION BY has one session
// open at most, whose bounds all the groups in it share.
type sessions struct {
	*groupOutput
	window    *plan.Window
	partition *exprs
	open      keyed[session]
	timers    queue[timer]
}

type session struct {
	start, last value.Time
	timer       value.Time // its end as it was last worked out; rows only put that off

	// Most sessions have one group, spelt as its key is, which needs no table.
	only   string // its key
	cell   aggregate.Cell
	hasOne bool
	groups *keyTable
}

type timer struct{ *slot[session] }

func (a timer) before(b timer) bool {
	return a.state.timer < b.state.timer || a.state.timer == b.state.timer && a.key < b.key
}

func newSessions(out *groupOutput, w *plan.Window) *sessions {
	return &sessions{groupOutput: out, window: w, partition: out.merge.exprs(w.Partition)}
}

// end is the timeout, or the first multiple of the maximum at which the session is that long.
func (s *sessions) end(of *session) value.Time {
	return min(of.last+s.window.Timeout, ceiling(of.start+s.window.Size, s.window.Size, 0))
}

// session returns the open session of a key, which has the given times if it is new.
func (s *sessions) session(key []byte, start, last value.Time) *slot[session] {
	found, isNew := s.open.add(key)
	if isNew {
		found.state = session{start: start, last: last}
		found.state.timer = s.end(&found.state)
		heap.Push(&s.timers, timer{found})
	}
	return found
}

// cellIn returns a session's cell for the group in hand.
func (s *sessions) cellIn(open *slot[session]) aggregate.Cell {
	in := &open.state
	if in.groups == nil && s.note() == nil {
		if !in.hasOne {
			in.only, in.cell, in.hasOne = open.key, s.pool.New(), true
			if in.only != string(s.key) {
				in.only = string(s.key)
			}
		}
		if in.only == string(s.key) {
			return in.cell
		}
	}
	if in.groups == nil {
		in.groups = new(keyTable)
		if in.hasOne {
			e, _ := in.groups.add([]byte(in.only))
			e.cell, in.only, in.hasOne = in.cell, "", false
		}
	}
	return s.cell(in.groups)
}

func (s *sessions) close(of *session) {
	if of.hasOne {
		s.spelling = append(s.spelling[:0], of.only...)
		s.emit(s.window, s.spelling, of.cell)
		s.pool.Free(of.cell)
	} else if of.groups != nil {
		s.emitAll(s.window, of.groups)
	}
	of.hasOne, of.groups = false, nil
}

func (s *sessions) add(keys, args []value.Value) (err error) {
	m := s.merge
	m.scratch, err = s.partition.appendKey(m.scratch[:0])
	if err != nil {
		return err
	}
	current := s.session(m.scratch, m.now, m.now)
	current.state.last = m.now
	s.setKey(keys)
	s.pool.Add(s.cellIn(current), args)
	return nil
}

func (s *sessions) due() value.Time {
	if len(s.timers) == 0 {
		return value.MaxTime
	}
	return s.timers[0].state.timer
}

func (s *sessions) fire(t value.Time) {
	for s.due() == t {
		first := &s.timers[0].state
		if s.end(first) == t {
			s.close(first)
			if first.last+s.window.Timeout == t {
				s.open.remove(s.timers[0].slot)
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
	for _, t := range s.timers {
		open := &t.state
		b := wire.AppendInt(wire.AppendInt(wire.AppendBytes(w.begin(), t.key), open.start), open.last)
		switch {
		case open.hasOne:
			b = s.pool.Encode(wire.AppendBytes(wire.AppendInt(b, 1), open.only), open.cell)
		case open.groups == nil:
			b = wire.AppendInt(b, 0)
		default:
			b = wire.AppendInt(b, len(open.groups.entries))
			for i := range open.groups.entries {
				e := &open.groups.entries[i]
				b = s.pool.Encode(wire.AppendBytes(b, open.groups.spelling(e)), e.cell)
			}
		}
		w.end(b)
	}
}

func (s *sessions) restore(r *wire.Reader) {
	opened := s.session(r.Bytes(), value.Time(r.Int()), value.Time(r.Int()))
	for range r.Count() {
		s.readKey(r)
		s.pool.Merge(s.cellIn(opened), r)
	}
}
