package codec

import (
	"fmt"

	"sluice/shared/value"
)

// A Shape lists what to keep of an event, and gives each path a slot. The
// zero Shape keeps nothing. Build it, then share it: it must not change once
// a Decoder has it.
type Shape struct {
	root  field
	width int
}

// A field is a node in the tree of paths.
type field struct {
	name     string
	slot     int
	children []*field
	// An expanded array's elements go to a slot of their own, as rows of a Shape.
	elements     *Shape
	elementsSlot int
}

// WholeSlot always holds the whole event, or the whole array element.
const WholeSlot = 0

// Width returns the number of slots in an event.
func (s *Shape) Width() int { return s.width + 1 }

// Slot returns the slot of a path, adding it if it is new. Names match by
// [value.SameName]. No path at all is the whole event. The slot is NULL where
// the path is missing or leads through something that is not a record.
func (s *Shape) Slot(path ...string) int { return s.add(path).slot }

// Elements asks for the array at path to be expanded, and returns the Shape
// of an element, to which the caller adds paths. Where there is an array, the
// slot's Items are the slots of each element in turn, Width at a time.
// Anything else at the path is left in the slot as it is.
func (s *Shape) Elements(path ...string) (slot int, element *Shape) {
	f := s.add(path)
	if f.elements == nil {
		s.width++
		f.elements, f.elementsSlot = new(Shape), s.width
	}
	return f.elementsSlot, f.elements
}

func (s *Shape) add(path []string) *field {
	f := &s.root
	for _, name := range path {
		child := f.child(name)
		if child == nil {
			s.width++
			child = &field{name: name, slot: s.width}
			f.children = append(f.children, child)
		}
		f = child
	}
	return f
}

func (f *field) child(name string) *field {
	for _, child := range f.children {
		if value.SameName(child.name, name) {
			return child
		}
	}
	return nil
}

// Project fills slots from a value that is already decoded. It is what a
// Decoder does, only slower.
func (s *Shape) Project(v value.Value, slots []value.Value) error {
	clear(slots[:s.Width()])
	return s.root.project(v, slots)
}

func (f *field) project(v value.Value, slots []value.Value) error {
	slots[f.slot] = v
	if f.elements != nil {
		expanded, err := f.elements.expand(v)
		if err != nil {
			return err
		}
		slots[f.elementsSlot] = expanded
	}
	for _, child := range f.children {
		item, err := onlyField(v, child.name)
		if err == nil {
			err = child.project(item, slots)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Shape) expand(v value.Value) (value.Value, error) {
	if v.Kind() != value.Array {
		return v, nil
	}
	rows := make([]value.Value, v.Len()*s.Width())
	for i, element := range v.Elements() {
		if err := s.root.project(element, rows[i*s.Width():]); err != nil {
			return value.Value{}, err
		}
	}
	return value.ArrayOf(rows), nil
}

// onlyField looks a name up. Of a repeated key the last counts, as in most
// readers of JSON, but two spellings are two fields, and neither is chosen.
func onlyField(record value.Value, name string) (found value.Value, err error) {
	var spelling string
	for key, item := range record.Fields() {
		text := key.Text()
		if !value.SameName(text, name) {
			continue
		}
		if !found.IsMissing() && text != spelling {
			return found, fmt.Errorf("the fields %q and %q have one name to a query, which ignores case", spelling, text)
		}
		found, spelling = item, text
	}
	return found, nil
}
