package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/shared/query/value"
)

// Expect adds the top-level columns that the schema lacks, in this order, before any row brings them.
func (f *Fitter) Expect(names []string) {
	var pairs []value.Value
	for _, name := range names {
		pairs = append(pairs, value.Text(name), value.Value{})
	}
	for _, name := range names {
		if _, found := f.schema.place(name, 0); !found {
			f.addField(f.schema, name, value.RecordOf(pairs))
		}
	}
}

// Declare gives the schema the scalar columns that the user chose.
// A column that has another type keeps it, unless retype is set.
func (f *Fitter) Declare(declared []Column, retype bool) {
	var names []string
	for _, want := range declared {
		names = append(names, want.Name)
	}
	existing := len(f.schema.Children)
	f.Expect(names)
	for _, want := range declared {
		place, found := f.schema.place(want.Name, 0)
		if !found {
			continue
		}
		c := f.schema.Children[place]
		isNew := place >= existing
		if c.TypeName() != want.TypeName() && (isNew || retype) {
			f.change(c)
			f.setKind(c, want.Kind)
			c.Precision = want.Precision
			c.Scale = want.Scale
		}
		c.declared = c.Kind == want.Kind
	}
}

func (f *Fitter) leavesOut(parent *Column, name string) bool {
	return f.rules.LeaveOut != nil && f.rules.LeaveOut(name, parent == f.schema)
}

// lackOfRoom says why the schema cannot take a new name. It is empty if it can.
func (f *Fitter) lackOfRoom(name string) string {
	switch {
	case f.columns >= maxColumns:
		return fmt.Sprintf("is past the %d that a schema has room for", maxColumns)
	case len(name) > maxNameBytes:
		return fmt.Sprintf("has a name of more than %d bytes", maxNameBytes)
	}
	return ""
}

// addField finds a place in a Struct for a name of record that it lacks.
// It finds none if the name is left out, or if the schema has no room for it.
func (f *Fitter) addField(parent *Column, name string, record value.Value) (place int, found bool) {
	name = strings.Clone(name)
	fileName, place := f.fileNameFor(parent, name, record)
	if place >= 0 {
		// The table has the column under its mended name, as another writer or its owner made it.
		field := parent.Children[place]
		field.aliases = append(field.aliases, name)
		parent.places = nil
		return place, true
	}
	if f.lackOfRoom(name) != "" || f.leavesOut(parent, name) {
		return 0, false
	}

	field := &Column{Name: fileName}
	if fileName != name {
		field.Source = name
	}
	f.change(parent)
	f.columns++
	switch {
	case f.rules.OnlyText:
		field.Kind = String
	case parent == f.schema && f.rules.KnownKind != nil:
		f.setKind(field, f.rules.KnownKind(name))
	}
	place = len(parent.Children)
	parent.Children = append(parent.Children, field)
	if name == "" {
		field.aliases = []string{name} // an empty Source cannot stand for it
	}
	if parent.places != nil {
		parent.places[value.FoldName(name)] = place
	}
	return place, true
}

// fileNameFor returns a name that the format allows and no other field has.
// If a field has that name already, and is free to take the values, it returns the field's place. Otherwise that is -1.
func (f *Fitter) fileNameFor(parent *Column, name string, record value.Value) (fileName string, place int) {
	if f.rules.LegalName == nil {
		return name, -1
	}
	legal := cmp.Or(f.rules.LegalName(name), "_")
	for n := 1; ; n++ {
		fileName = legal
		if n > 1 {
			fileName += "_" + strconv.Itoa(n)
		}
		// A name that is legal already is never the one to change.
		if _, inRecord := record.Lookup(fileName); inRecord && !value.SameName(fileName, name) {
			continue
		}
		place = slices.IndexFunc(parent.Children, func(c *Column) bool { return value.SameName(c.Name, fileName) })
		if place < 0 || parent.Children[place].Source == "" {
			return fileName, place
		}
	}
}
