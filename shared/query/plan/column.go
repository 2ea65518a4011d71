package plan

import (
	"sluice/shared/query/diag"
	"sluice/shared/query/value"
)

// A Column is one value of a row.
type Column struct {
	Name     string
	Kind     value.Kind // its stated kind, as in [Expr]
	Register int

	// These are for a column of a Scan or an Apply.
	Path     []string   // the field that it holds; nil for the whole event or element
	Metadata string     // what it holds instead of a field, if anything
	Declared bool       // by CREATE TABLE: it must be there, and is converted to Kind
	Expand   *Apply     // it holds the array at Path, which the decoder expands for this Apply
	Mention  diag.Pos   // where the query first names it
	Guesses  []diag.Pos // where a name without its source could mean this field or another

	parent *Column                 // holds the record of which this is a field
	field  func(name string) *Expr // gives a field as a column; nil where that is not possible
	// readDepth is the depth of the highest node that reads it, or 0 if none does.
	// The statement's row is at depth 1.
	readDepth int
	// key is a digest of how its value is made, and so the same in any spelling of the query.
	key string
}

// noteMention records where the query asks for a field, in case no event has it.
func (c *Column) noteMention(pos diag.Pos) {
	if c.Mention.Source == nil {
		c.Mention = pos
	}
}

// withFields lets the fields of c be columns too. add makes the column for a name.
func withFields(c *Column, add func(name string) *Column) *Column {
	children := map[string]*Column{}
	c.field = func(name string) *Expr {
		child := children[fold(name)]
		if child == nil {
			child = add(name)
			child.parent = c
			children[fold(name)] = child
		}
		return read(child)
	}
	return c
}
