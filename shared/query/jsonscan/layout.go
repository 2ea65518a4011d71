package jsonscan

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
	head [2]uint64 // the first headSize bytes of text
	mask [2]uint64 // which bytes of head are in use
	next *step
	size int // the length of text
	slot int // where the value is kept, or notKept

	closes         bool // it closes the object
	spaced         bool // it holds white space
	endsPrediction bool // it closes the object, or its value is to be expanded
	unusual        bool // it ends prediction, is spaced, or is longer than head

	text    []byte
	field   *shape.Field
	record  *layout // the layout of the value, if it is an object
	element *step   // stands before each element, if the value is an array
	rows    *Rows   // receives the elements, if they are expanded
}

const (
	headSize = 16
	// notKept can mark a step with no slot, since no key's value goes to the slot of the whole event.
	notKept = shape.WholeSlot
)

// A layout is what has been learnt of the objects at one place in the events.
type layout struct {
	start step         // its next is the step that opened the last object
	field *shape.Field // nil if nothing in the objects is kept
	steps map[string]*step
	// standIns take the place of steps that there was no room to learn.
	standIns map[*shape.Field]*step
}

const (
	// maxSteps bounds what is learnt, since keys can be data, such as ids.
	maxSteps = 8192
	// maxStepText leaves very long keys unlearnt, and keeps a comparison inside the padding.
	maxStepText = Padding - 8
	// forgetAfter is how many unlearnt steps are met before starting afresh.
	forgetAfter = 1 << 20
)

var (
	// never matches no text, since its head has a bit outside its mask.
	never = step{head: [2]uint64{1}}
	// closingStandIn takes the place of a closing step that was not learnt.
	closingStandIn = step{head: never.head, closes: true, spaced: true}
)

// layouts is all that one scanner has learnt.
type layouts struct {
	root *layout
	// Once there is no room to learn more, all unread objects and arrays share these.
	spareLayout  *layout
	spareElement *step

	learnt   int // steps and layouts
	unlearnt int // steps met that could not be learnt
}

func (l *layouts) reset(wanted *shape.Shape) {
	*l = layouts{}
	l.root = l.newLayout(&wanted.Root)
	l.spareLayout = l.newLayout(nil)
	l.spareElement = &step{record: l.spareLayout}
	l.spareElement.element = l.spareElement
}

func (l *layouts) full() bool { return l.learnt >= maxSteps }

// unreadElement returns the step for the elements of an array that is not expanded.
func (l *layouts) unreadElement() *step {
	if l.full() {
		return l.spareElement
	}
	l.learnt++
	return new(step)
}

func (l *layouts) newLayout(field *shape.Field) *layout {
	if field != nil && len(field.Children) == 0 {
		field = nil
	}
	if field == nil && l.full() {
		return l.spareLayout
	}
	l.learnt++
	return &layout{
		start:    step{next: &never},
		field:    field,
		steps:    map[string]*step{},
		standIns: map[*shape.Field]*step{},
	}
}

// learn returns the step for a text that the layout has not seen. key is nil if
// the text closes the object.
func (l *layouts) learn(in *layout, text, key []byte, spaced bool) *step {
	closes := key == nil
	var field *shape.Field
	if in.field != nil && !closes {
		name := value.RawString(key, slices.Contains(key, '\\')).Text()
		field = in.field.Child(name)
	}
	if l.full() || len(text) > maxStepText {
		l.unlearnt++
		if closes {
			return &closingStandIn
		}
		return in.standIn(field)
	}

	l.learnt++
	s := newStep(field, spaced)
	s.setText(text)
	s.closes = closes
	expands := field != nil && field.Elements != nil
	s.endsPrediction = closes || expands
	s.unusual = s.endsPrediction || spaced || len(text) > headSize
	in.steps[string(text)] = s
	return s
}

// standIn returns a step that keeps the field's value, but is never predicted.
func (in *layout) standIn(field *shape.Field) *step {
	if in.standIns[field] == nil {
		in.standIns[field] = newStep(field, true)
	}
	return in.standIns[field]
}

// newStep returns a step that matches no text yet.
func newStep(field *shape.Field, spaced bool) *step {
	s := &step{head: never.head, next: &never, field: field, spaced: spaced}
	if field != nil {
		s.slot = field.Slot
	}
	return s
}

func (s *step) setText(text []byte) {
	s.text = slices.Clone(text)
	s.size = len(text)

	var head, mask [headSize]byte
	used := copy(head[:], text)
	for i := range used {
		mask[i] = 0xff
	}
	for i := range s.head {
		s.head[i] = binary.LittleEndian.Uint64(head[8*i:])
		s.mask[i] = binary.LittleEndian.Uint64(mask[8*i:])
	}
}
