package engine

import (
	"slices"

	"sluice/shared/query/diag"
	"sluice/shared/query/plan"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// An Input is a stream that the query reads.
type Input struct {
	Name   string
	Pos    diag.Pos // where the query first names it
	Shape  *shape.Shape
	Fields []Field
	// ReadsMetadata says that an Event needs its Offset, PartitionKey, Properties and System.
	ReadsMetadata bool
}

// A Field is a part of the payload that the query asks for by name.
type Field struct {
	Path []string
	Pos  diag.Pos
	// Guess says that the name at Pos has no source, and could be another input's field too.
	Guess bool

	slot    int
	element *shape.Shape // if the path leads through an array that APPLY expands
	within  int          // the slot in each element
}

// In reports whether an event has the field.
func (f Field) In(slots []value.Value) bool {
	if f.element == nil {
		return !slots[f.slot].IsMissing()
	}
	for element := range slices.Chunk(slots[f.slot].Items(), f.element.Width()) {
		if !element[f.within].IsMissing() {
			return true
		}
	}
	return false
}

// addField lists a field at each place where the query guesses at it, and once where the query names it.
func (in *Input) addField(f Field, c *plan.Column) {
	for _, pos := range c.Guesses {
		guess := f
		guess.Pos = pos
		guess.Guess = true
		in.Fields = append(in.Fields, guess)
	}
	isListed := slices.ContainsFunc(in.Fields, func(other Field) bool {
		return !other.Guess && other.slot == f.slot && other.within == f.within
	})
	if c.Mention.Source != nil && !isListed {
		f.Pos = c.Mention
		in.Fields = append(in.Fields, f)
	}
}

// addSource gives the columns of a scan their slots in the decoder's output.
func (s *Statement) addSource(scan *plan.Scan) {
	var source *Input
	if scan.Reference {
		source = s.addReference(scan)
	} else {
		source = s.addInput(scan)
	}
	for _, c := range scan.Columns {
		switch {
		case c.Metadata == plan.EventHub, c.Metadata == plan.IoTHub, c.Metadata == plan.User:
			source.ReadsMetadata = true
		case c.Metadata != "": // every Event has the rest
		case c.Expand != nil:
			s.addExpandedArray(source, c)
		default:
			s.slots[c] = source.Shape.Slot(c.Path...)
		}
		if c.Path != nil {
			source.addField(Field{Path: c.Path, slot: s.slots[c]}, c)
		}
	}
}

func (s *Statement) addExpandedArray(source *Input, array *plan.Column) {
	slot, element := source.Shape.Elements(array.Path...)
	s.slots[array] = slot
	s.elements[array.Expand] = element
	for _, c := range array.Expand.Columns {
		s.slots[c] = element.Slot(c.Path...)
		if c.Path != nil {
			path := slices.Concat(array.Path, c.Path)
			source.addField(Field{Path: path, slot: slot, element: element, within: s.slots[c]}, c)
		}
	}
}

func newInput(scan *plan.Scan) Input {
	return Input{Name: scan.Source.Name, Pos: scan.Source.Pos, Shape: new(shape.Shape)}
}

// addInput returns the input of a scan, which all the statements of a program share.
func (s *Statement) addInput(scan *plan.Scan) *Input {
	p := s.program
	i := slices.IndexFunc(p.Inputs, func(in *Input) bool { return value.SameName(in.Name, scan.Source.Name) })
	if i < 0 {
		i = len(p.Inputs)
		p.Inputs = append(p.Inputs, new(newInput(scan)))
	}
	s.sources[scan] = i
	s.Inputs = appendOnce(s.Inputs, i)
	if scan.Timestamp == nil {
		s.ByArrival = appendOnce(s.ByArrival, i)
	}
	return p.Inputs[i]
}

// addReference is addInput for reference data.
func (s *Statement) addReference(scan *plan.Scan) *Input {
	p := s.program
	i := slices.IndexFunc(p.References, func(r *Reference) bool { return value.SameName(r.Name, scan.Source.Name) })
	if i < 0 {
		i = len(p.References)
		p.References = append(p.References, &Reference{Input: newInput(scan)})
	}
	s.sources[scan] = i
	s.References = appendOnce(s.References, i)
	return &p.References[i].Input
}

func appendOnce(list []int, n int) []int {
	if slices.Contains(list, n) {
		return list
	}
	return append(list, n)
}
