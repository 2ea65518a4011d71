package table

import (
	"errors"
	"fmt"
	"slices"

	"sluice/shared/query/value"
)

// These bound the work of an output whose rows keep bringing new names. Nested fields count as columns.
const (
	maxColumns   = 1024
	maxDepth     = 32
	maxNameBytes = 1024
)

// maxCells bounds the memory that one row takes to write. Each item of
// an array or a map has a cell in every column below it, even where it has no value.
const maxCells = 2_000_000

// Rules say how a schema grows.
type Rules struct {
	// LegalName, if set, mends a name that the format does not allow.
	LegalName func(string) string
	// OnlyText makes every column a String, from the first row that names it.
	OnlyText bool
	// KnownKind, if set, gives the kind of a new top-level column. If that is Unknown, the values tell.
	KnownKind func(name string) Kind
	// LeaveOut, if set, reports whether to drop a field that the schema lacks, and not add it.
	LeaveOut func(name string, topLevel bool) bool
}

// A Fitter checks rows against a schema, and adds to the schema what they need.
//
// A column's kind never changes once it is stored. So a row that fits one
// version of a schema fits every later one, short of maxCells, and a row that is refused stays refused.
type Fitter struct {
	schema *Column
	rules  Rules
	reader value.RowReader

	columns int // in the schema, at all depths
	changes int
	widened bool     // an inferred kind has changed, so earlier rows may not fit
	crowded bool     // a row has so many items that more columns could take it past maxCells
	items   int      // in the current row's arrays and maps
	cells   int      // of those items
	undo    []func() // the changes that the current row has made
	visits  int      // counts records
}

// NewFitter returns a fitter that changes schema in place.
func NewFitter(schema *Column, rules Rules) *Fitter {
	return &Fitter{schema: schema, rules: rules, columns: schema.count()}
}

// Changed reports whether the schema has changed, and must be stored before any file uses it.
func (f *Fitter) Changed() bool { return f.changes > 0 }

// FitAll returns the reason for each row that does not fit, by its index. A nil row is skipped.
func (f *Fitter) FitAll(rows [][]byte) map[int]error {
	for {
		misfits := map[int]error{}
		changesBefore := f.changes
		f.widened = false
		f.crowded = false
		for i, row := range rows {
			if row == nil {
				continue
			}
			if err := f.fitRow(row); err != nil {
				misfits[i] = err
			}
		}
		// Each verdict must be that of the final schema, since a repeated write starts from that.
		grew := f.changes > changesBefore
		mayChangeVerdicts := f.widened || grew && (len(misfits) > 0 || f.crowded)
		if !mayChangeVerdicts {
			return misfits
		}
	}
}

func (f *Fitter) fitRow(row []byte) error {
	f.undo = f.undo[:0]
	f.items = 0
	f.cells = 0
	changesBefore := f.changes
	widenedBefore := f.widened
	bad := f.fit(f.schema, f.reader.Record(row), 0)
	if bad == nil {
		return nil
	}
	// A refused row leaves no columns behind, unless its refusal rests on them.
	if !bad.byInferredKind {
		for _, undo := range slices.Backward(f.undo) {
			undo()
		}
		f.changes = changesBefore
		f.widened = widenedBefore
	}
	return bad
}

// change records that c is about to change.
func (f *Fitter) change(c *Column) {
	before := *c
	before.places = nil
	columns := f.columns
	f.undo = append(f.undo, func() {
		*c = before
		f.columns = columns
	})
	f.changes++
}

// A misfit is a value that its column cannot hold.
type misfit struct {
	path           string // such as .order.lines[]
	problem        string
	byInferredKind bool
}

func (m *misfit) Error() string { return "column " + m.path[1:] + " " + m.problem }

// under adds a step to the start of the path.
func (m *misfit) under(step string) *misfit {
	m.path = step + m.path
	return m
}

func cannotHold(c *Column, v value.Value, cause error) *misfit {
	problem := fmt.Sprintf("(%s) cannot hold %s: %v", c.TypeName(), v.Brief(), cause)
	return &misfit{problem: problem, byInferredKind: c.inferred}
}

func (f *Fitter) fit(c *Column, v value.Value, depth int) *misfit {
	if v.IsNull() {
		if c.NotNull {
			return &misfit{problem: "cannot be NULL"}
		}
		return nil
	}
	if depth > maxDepth {
		return &misfit{problem: fmt.Sprintf("is nested more than %d deep", maxDepth)}
	}
	if c.Kind == Unknown || c.inferred {
		f.infer(c, v)
	}
	switch {
	case c.Kind == String:
		return nil
	case c.Kind == Struct && v.Kind() == value.Record:
		return f.fitFields(c, v, depth)
	case c.Kind == Map && v.Kind() == value.Record:
		return f.fitEntries(c, v, depth)
	case c.Kind == Array && v.Kind() == value.Array:
		return f.fitElements(c, v, depth)
	case c.Kind == Array:
		return cannotHold(c, v, errors.New("it is not an array"))
	case c.Kind.IsNested():
		return cannotHold(c, v, errors.New("it is not a record"))
	}
	if _, err := c.Convert(v); err != nil {
		return cannotHold(c, v, err)
	}
	return nil
}

// infer gives a column the kind of its first value. Until that kind is stored,
// an integer that a double would round can still change it.
func (f *Fitter) infer(c *Column, v value.Value) {
	kind := kindOf(v)
	widens := v.IsNumber() && (c.Kind == Double && kind != Double || c.Kind == Long && kind == String)
	if c.Kind != Unknown && !widens {
		return
	}
	f.change(c)
	f.widened = f.widened || widens
	f.setKind(c, kind)
	c.inferred = true
}

func kindOf(v value.Value) Kind {
	switch {
	case !v.IsNumber():
		return KindFor(v.Kind())
	case !v.IsInexactInteger():
		return Double
	case v.Kind() == value.Bigint:
		return Long
	}
	return String // only text keeps all the digits of an integer past 64 bits
}

func (f *Fitter) setKind(c *Column, kind Kind) {
	c.Kind = kind
	c.Children = nil
	if kind == Array {
		c.Children = []*Column{{}}
		f.columns++
	}
}

func (f *Fitter) fitElements(c *Column, array value.Value, depth int) *misfit {
	items := 0
	for _, element := range array.Elements() {
		if bad := f.fit(c.Children[0], element, depth+1); bad != nil {
			return bad.under("[]")
		}
		items++
	}
	return f.countCells(c, items)
}

func (f *Fitter) countCells(c *Column, items int) *misfit {
	f.items += items
	f.cells += items * c.count()
	if f.items > maxCells/maxColumns {
		f.crowded = true
	}
	if f.cells > maxCells {
		const problem = "takes the row past %d nested values, counting the fields that its records lack"
		return &misfit{problem: fmt.Sprintf(problem, maxCells)}
	}
	return nil
}

func (f *Fitter) fitEntries(c *Column, record value.Value, depth int) *misfit {
	keys := map[string]bool{}
	for key, v := range record.Fields() {
		stored, err := c.Children[0].Convert(key)
		if err != nil {
			return cannotHold(c.Children[0], key, err).under("'s key")
		}
		text := stored.AsText().Text()
		if keys[text] {
			return &misfit{problem: "has the key " + key.Brief() + " twice"}
		}
		keys[text] = true
		if bad := f.fit(c.Children[1], v, depth+1); bad != nil {
			return bad.under("[" + key.Brief() + "]")
		}
	}
	return f.countCells(c, len(keys))
}

func (f *Fitter) fitFields(c *Column, record value.Value, depth int) *misfit {
	f.visits++
	visit := f.visits
	next := 0
	for key, v := range record.Fields() {
		name := key.Text()
		place, found := c.place(name, next)
		if !found {
			place, found = f.addField(c, name, record)
		}
		if !found {
			if v.IsNull() || f.leavesOut(c, name) {
				continue
			}
			return &misfit{path: "." + key.Brief(), problem: f.lackOfRoom(name)}
		}
		next = place + 1

		field := c.Children[place]
		bad := f.fit(field, v, depth+1)
		if bad == nil && field.visit == visit {
			bad = checkRepeatsAgree(c, place, record, v)
		}
		if bad != nil {
			return bad.under("." + name)
		}
		field.visit = visit
	}
	for _, field := range c.Children {
		if field.NotNull && field.visit != visit {
			return &misfit{path: "." + field.Name, problem: "cannot be NULL"}
		}
	}
	return nil
}

func checkRepeatsAgree(c *Column, place int, record, v value.Value) *misfit {
	for key, other := range record.Fields() {
		otherPlace, found := c.place(key.Text(), 0)
		if found && otherPlace == place && other.String() != v.String() {
			return &misfit{problem: fmt.Sprintf("is given twice, as %s and %s", other.Brief(), v.Brief())}
		}
	}
	return nil
}
