package format

import (
	"encoding/binary"
	"slices"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// A step is the text between two values of an object, such as `,"name":`, or
// the text that closes it. A stream's events mostly have their keys in one
// order, so each step remembers the one that followed it last time. A right
// guess checks the punctuation and finds the key's slot with one comparison.
type step struct {
	head, mask [2]uint64 // the first 16 bytes of text
	next       *step
	size       int // of text
	slot       int // or shape.WholeSlot if the value is not kept
	closes     bool
	spaced     bool
	leaves     bool // it closes the object, or its value is to be expanded
	unusual    bool // it leaves, is spaced, or is longer than head
	text       []byte
	field      *shape.Field
	record     *layout // of the value, if it is an object
	element    *step   // stands for the key of each element, if it is an array
	rows       *slab   // receives the elements, if they are expanded
}

// A layout is what has been learnt of the objects at one place in the events.
type layout struct {
	start step
	field *shape.Field // nil if nothing in them is kept
	steps map[string]*step
	// rest stands in for steps that there was no room to learn.
	rest map[*shape.Field]*step
}

const (
	// maxSteps bounds what is learnt, since keys can be data, such as ids.
	maxSteps = 8192
	// maxStepText leaves very long keys unlearnt, and keeps a comparison inside the padding.
	maxStepText = padding - 8
	// forgetAfter is how many unlearnt steps are met before starting afresh.
	forgetAfter = 1 << 20
)

// never matches no text, since its head has bits outside its mask. closing
// stands in for a closing step that was not learnt.
var (
	never   = step{head: [2]uint64{1}}
	closing = step{head: [2]uint64{1}, closes: true, spaced: true}
)

// layouts is all that one scanner has learnt.
type layouts struct {
	root         *layout
	spare        *layout // shared by all unread objects once there is no room
	spareElement *step   // and by all unread arrays
	learnt       int
	unlearnt     int
}

func (l *layouts) reset(wanted *shape.Shape) {
	*l = layouts{}
	l.root, l.spare = l.add(&wanted.Root), l.add(nil)
	l.spareElement = &step{record: l.spare}
	l.spareElement.element = l.spareElement
}

func (l *layouts) unreadElement() *step {
	if l.learnt >= maxSteps {
		return l.spareElement
	}
	l.learnt++
	return new(step)
}

func (l *layouts) add(f *shape.Field) *layout {
	if f != nil && len(f.Children) == 0 {
		f = nil
	}
	if f == nil && l.learnt >= maxSteps {
		return l.spare
	}
	l.learnt++
	return &layout{start: step{next: &never}, field: f, steps: map[string]*step{}, rest: map[*shape.Field]*step{}}
}

// learn returns the step for text that in has not seen. key is nil if text
// closes the object.
func (l *layouts) learn(in *layout, text, key []byte, spaced bool) *step {
	var f *shape.Field
	if in.field != nil && key != nil {
		f = in.field.Child(value.RawString(key, slices.Contains(key, '\\')).Text())
	}
	if l.learnt >= maxSteps || len(text) > maxStepText {
		l.unlearnt++
		if key == nil {
			return &closing
		}
		if in.rest[f] == nil {
			in.rest[f] = newStep(f, true)
		}
		return in.rest[f]
	}
	l.learnt++
	s := newStep(f, spaced)
	s.text, s.size, s.closes = slices.Clone(text), len(text), key == nil
	s.leaves = s.closes || f != nil && f.Elements != nil
	s.unusual = s.leaves || spaced || len(text) > 16
	var head, mask [16]byte
	for i := range copy(head[:], text) {
		mask[i] = 0xff
	}
	for i := range s.head {
		s.head[i], s.mask[i] = binary.LittleEndian.Uint64(head[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	in.steps[string(text)] = s
	return s
}

func newStep(f *shape.Field, spaced bool) *step {
	s := &step{head: never.head, next: &never, field: f, spaced: spaced}
	if f != nil {
		s.slot = f.Slot
	}
	return s
}
