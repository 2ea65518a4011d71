// Package shape says which fields of an event a query reads. It is all that the
// engine and the formats know of each other. Start at [Shape].
package shape

import (
	"fmt"

	"sluice/shared/query/value"
)

// A Shape lists what to keep of an event, and gives each path a slot. The
// zero Shape keeps nothing. Build it, then share it: it must not change once
// a scanner has it.
type Shape struct {
	Root     Field
	lastSlot int
}

// A Field is a node in the tree of paths.
type Field struct {
	Name     string
	Slot     int
	Children []*Field
	// An expanded array's elements go to a slot of their own, as rows of a Shape.
	Elements     *Shape
	ElementsSlot int
}

// WholeSlot always holds the whole event, or the whole array element.
const WholeSlot = 0

// Width returns the number of slots in an event.
func (s *Shape) Width() int { return s.lastSlot + 1 }

// Slot returns the slot of a path, adding it if it is new. Names match by
// [value.SameName]. No path at all is the whole event. The slot is NULL where
// the path is missing or leads through something that is not a record.
func (s *Shape) Slot(path ...string) int { return s.add(path).Slot }

// Elements asks for the array at path to be expanded, and returns the Shape
// of an element, to which the caller adds paths. Where there is an array, the
// slot's Items are the slots of each element in turn, Width at a time.
// Anything else at the path is left in the slot as it is.
func (s *Shape) Elements(path ...string) (slot int, element *Shape) {
	f := s.add(path)
	if f.Elements == nil {
		f.Elements = new(Shape)
		f.ElementsSlot = s.newSlot()
	}
	return f.ElementsSlot, f.Elements
}

func (s *Shape) newSlot() int {
	s.lastSlot++
	return s.lastSlot
}

// add returns the field at a path, and adds the fields on the way that are new.
func (s *Shape) add(path []string) *Field {
	f := &s.Root
	for _, name := range path {
		child := f.Child(name)
		if child == nil {
			child = &Field{Name: name, Slot: s.newSlot()}
			f.Children = append(f.Children, child)
		}
		f = child
	}
	return f
}

// Child returns the field below f that has the name, or nil.
func (f *Field) Child(name string) *Field {
	for _, child := range f.Children {
		if value.SameName(child.Name, name) {
			return child
		}
	}
	return nil
}

// Project fills slots from a value that is already decoded. It is what a
// scanner does, only slower.
func (s *Shape) Project(v value.Value, slots []value.Value) error {
	clear(slots[:s.Width()])
	return s.Root.project(v, slots)
}

func (f *Field) project(v value.Value, slots []value.Value) error {
	slots[f.Slot] = v
	if f.Elements != nil {
		expanded, err := f.Elements.expand(v)
		if err != nil {
			return err
		}
		slots[f.ElementsSlot] = expanded
	}
	for _, child := range f.Children {
		item, err := onlyField(v, child.Name)
		if err != nil {
			return err
		}
		if err := child.project(item, slots); err != nil {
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
		if err := s.Root.project(element, rows[i*s.Width():]); err != nil {
			return value.Value{}, err
		}
	}
	return value.ArrayOf(rows), nil
}

// onlyField looks a name up. Of a repeated key the last counts, as in most
// readers of JSON. Two spellings of the name are an error, since either could be meant.
func onlyField(record value.Value, name string) (found value.Value, err error) {
	var spelling string
	for key, item := range record.Fields() {
		text := key.Text()
		if !value.SameName(text, name) {
			continue
		}
		if !found.IsMissing() && text != spelling {
			const clash = "the fields %q and %q have one name to a query, which ignores case"
			return found, fmt.Errorf(clash, spelling, text)
		}
		found = item
		spelling = text
	}
	return found, nil
}
