package aggregate

import (
	"slices"

	"sluice/shared/query/wire"
)

// Skip reads what Encode wrote of a part, and returns those bytes.
func (p *Pool) Skip(r *wire.Reader) []byte {
	start := r.Rest
	cell := p.New()
	for _, f := range p.functions {
		f.skip(cell, r)
	}
	p.Free(cell)
	return start[:len(start)-len(r.Rest)]
}

// skip reads one function's state, for which it may use a spare cell. It does not build a set, which can be large.
func (f *Function) skip(spare Cell, r *wire.Reader) {
	if !f.Distinct {
		f.states.merge(f, spare, r)
		return
	}
	for range r.Count() {
		r.Bytes()
	}
}

// Scatter reads what Encode wrote of a part, and yields smaller parts that Merge adds up to it.
// The first has no member, and holds everything but the sets of COUNT(DISTINCT). Each other
// one holds a single member of one set. The bytes are borrowed.
func (p *Pool) Scatter(r *wire.Reader, yield func(member, part []byte)) {
	s := &p.scattered
	if s.empty == nil {
		p.encodeEmptyStates()
	}
	cell := p.New()
	s.part = s.part[:0]
	s.sets = s.sets[:0]
	for i, f := range p.functions {
		start := r.Rest
		f.skip(cell, r)
		state := start[:len(start)-len(r.Rest)]
		if f.Distinct {
			s.sets = append(s.sets, encodedSet{function: i, members: state})
			state = s.empty[i]
		}
		s.part = append(s.part, state...)
	}
	p.Free(cell)
	if r.Err != nil {
		return
	}

	yield(nil, s.part)
	for _, set := range s.sets {
		members := wire.Reader{Rest: set.members}
		for range members.Count() {
			member := members.Bytes()
			yield(member, s.partWith(set.function, member))
		}
	}
}

// scattered is the buffers of Scatter.
type scattered struct {
	empty [][]byte // each function's state of no rows
	sets  []encodedSet
	part  []byte
}

type encodedSet struct {
	function int
	members  []byte
}

func (p *Pool) encodeEmptyStates() {
	cell := p.New()
	for _, f := range p.functions {
		p.scattered.empty = append(p.scattered.empty, slices.Clip(f.states.encode(nil, cell)))
	}
	p.Free(cell)
}

// partWith returns a part that holds nothing but one member of a function's set.
func (s *scattered) partWith(function int, member []byte) []byte {
	s.part = s.part[:0]
	for i, empty := range s.empty {
		if i != function {
			s.part = append(s.part, empty...)
			continue
		}
		s.part = wire.AppendInt(s.part, 1)
		s.part = wire.AppendBytes(s.part, member)
	}
	return s.part
}
