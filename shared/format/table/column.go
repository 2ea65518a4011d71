package table

import (
	"fmt"
	"slices"

	"sluice/shared/query/value"
)

// A Kind is a column's type in a file, by its name in Delta Lake.
type Kind string

// The kinds.
const (
	Unknown      Kind = "" // the column has had only NULLs, and waits for a value
	Boolean      Kind = "boolean"
	Byte         Kind = "byte"
	Short        Kind = "short"
	Integer      Kind = "integer"
	Long         Kind = "long"
	Float        Kind = "float"
	Double       Kind = "double"
	Decimal      Kind = "decimal"
	Date         Kind = "date"
	Timestamp    Kind = "timestamp"
	TimestampNTZ Kind = "timestamp_ntz"
	String       Kind = "string"
	Binary       Kind = "binary"
	Struct       Kind = "struct"
	Array        Kind = "array"
	Map          Kind = "map"
)

// IsNested reports whether a column of this kind has children.
func (k Kind) IsNested() bool { return k == Struct || k == Array || k == Map }

// IsScalar reports whether k is one of the kinds that [Column.Convert] takes.
func (k Kind) IsScalar() bool {
	switch k {
	case Boolean, Byte, Short, Integer, Long, Float, Double, Decimal, Date, Timestamp, TimestampNTZ, String, Binary:
		return true
	}
	return false
}

// KindFor returns the kind of column for a type that a query knows.
func KindFor(kind value.Kind) Kind {
	return [...]Kind{
		value.Null:     Unknown,
		value.Bit:      Boolean,
		value.Bigint:   Long,
		value.Float:    Double,
		value.String:   String,
		value.Datetime: Timestamp,
		value.Record:   Struct,
		value.Array:    Array,
	}[kind]
}

// A Column is one node of a schema. The schema itself is a Struct with no name.
// Its JSON is stored, and it serves one goroutine.
type Column struct {
	Name string `json:"name,omitempty"` // in files
	// Source is the name in rows, where the format does not allow that name.
	Source    string `json:"source,omitempty"`
	Kind      Kind   `json:"kind,omitempty"`
	Precision int    `json:"precision,omitempty"` // of a Decimal
	Scale     int    `json:"scale,omitempty"`
	// Children are a Struct's fields, an Array's element, or a Map's key and value.
	Children []*Column `json:"children,omitempty"`

	NotNull bool `json:"-"`
	// Metadata is what a Delta table says of the column, as JSON.
	Metadata []byte `json:"-"`

	declared bool     // the user chose the kind, so a Double may round an integer
	inferred bool     // the rows at hand chose the kind, and it is not stored yet
	aliases  []string // more names in rows that lead here
	visit    int      // the Fitter's number for the last record that gave this field

	places map[string]int // of the fields, by the folded name and by each spelling seen
	cells  []value.Value  // reused by Cells
}

// NewSchema returns a schema with no columns.
func NewSchema() *Column { return &Column{Kind: Struct} }

// TypeName returns the column's type as Delta Lake spells it.
func (c *Column) TypeName() string {
	if c.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", c.Precision, c.Scale)
	}
	return string(c.Kind)
}

// RowName returns the name that rows have for the column.
func (c *Column) RowName() string {
	if c.Source != "" {
		return c.Source
	}
	return c.Name
}

// place finds the field for a name in a row, whatever its case. Rows mostly
// have their fields in the schema's order, so the place guess is tried first.
func (c *Column) place(name string, guess int) (place int, found bool) {
	if guess < len(c.Children) && c.Children[guess].RowName() == name {
		return guess, true
	}
	if c.places == nil {
		c.indexFields()
	}
	place, found = c.places[name]
	if found {
		return place, true
	}
	place, found = c.places[value.FoldName(name)]
	if found {
		c.places[name] = place // the next row need not fold this spelling
	}
	return place, found
}

func (c *Column) indexFields() {
	c.places = make(map[string]int, len(c.Children))
	for place, field := range c.Children {
		c.places[value.FoldName(field.RowName())] = place
		for _, alias := range field.aliases {
			c.places[value.FoldName(alias)] = place
		}
	}
}

// Cells returns a record's value for each field of a Struct, and leaves out
// the record's other fields. The next call reuses the slice.
func (c *Column) Cells(record value.Value) []value.Value {
	if c.cells == nil {
		c.cells = make([]value.Value, len(c.Children))
	}
	clear(c.cells)
	next := 0
	for key, v := range record.Fields() {
		if place, found := c.place(key.Text(), next); found {
			c.cells[place] = v
			next = place + 1
		}
	}
	return c.cells
}

// Settled returns a copy of the column without the parts that wait for a value. It is nil if none are left.
func (c *Column) Settled() *Column {
	settled := *c
	settled.places = nil
	settled.cells = nil
	settled.Children = nil
	for _, child := range c.Children {
		if child := child.Settled(); child != nil {
			settled.Children = append(settled.Children, child)
		}
	}
	if c.Kind == Unknown || c.Kind.IsNested() && len(settled.Children) == 0 {
		return nil
	}
	return &settled
}

// Check returns an error unless a schema that was read from storage is one that files can have.
func (c *Column) Check() error {
	var sound bool
	switch c.Kind {
	case Struct:
		sound = !slices.Contains(c.Children, nil)
	case Array:
		sound = len(c.Children) == 1 && c.Children[0] != nil
	case Map:
		sound = len(c.Children) == 2 && !slices.Contains(c.Children, nil) && c.Children[0].Kind.IsScalar()
	case Decimal:
		sound = 0 < c.Precision && c.Precision <= MaxPrecision && 0 <= c.Scale && c.Scale <= c.Precision
	default:
		sound = c.Kind == Unknown || c.Kind.IsScalar()
	}
	if !sound || !c.Kind.IsNested() && len(c.Children) > 0 {
		return fmt.Errorf("the column %s of type %s", c.Name, c.TypeName())
	}
	for _, child := range c.Children {
		if err := child.Check(); err != nil {
			return err
		}
	}
	return nil
}

// count returns the number of columns below c.
func (c *Column) count() int {
	count := len(c.Children)
	for _, child := range c.Children {
		count += child.count()
	}
	return count
}
