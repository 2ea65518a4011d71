package plan

import (
	"slices"

	"sluice/shared/query/value"
)

// spreadName is the name, in a Record, of a value whose fields are spread into it.
const spreadName = ""

// A fieldList is the fields of a Record that is being built.
type fieldList struct {
	names  []string
	values []*Expr
}

func (l *fieldList) add(name string, e *Expr) {
	l.names = append(l.names, name)
	l.values = append(l.values, e)
}

// record returns the Record of some fields.
func (p *planner) record(fields fieldList) *Expr {
	r := &Expr{Op: Record, Kind: value.Record, Names: fields.names, Args: slices.Clone(fields.values)}
	var spreads []*Expr
	for i, name := range fields.names {
		if name == spreadName {
			r.Args[i] = &Expr{Op: Spread, Args: one(fields.values[i])}
			spreads = append(spreads, r.Args[i])
		}
	}
	if len(spreads) == 1 {
		p.addProbes(spreads[0], fields.names)
	}
	return r
}

// addProbes gives a record's only Spread the fields that its named ones could hide, if those
// can be columns. The decoder then finds them at no cost, and an event that has none of
// them is copied out whole.
func (p *planner) addProbes(spread *Expr, names []string) {
	x := spread.Args[0]
	hasFieldColumns := x.Op == Read && x.Column.field != nil
	if len(names) > 1 && !hasFieldColumns {
		return
	}
	spread.Probed = true
	for _, name := range names {
		if name != spreadName {
			spread.Args = append(spread.Args, p.field(x, name))
		}
	}
}

// spreadOf returns the Record that has all the fields of x.
func (p *planner) spreadOf(x *Expr) *Expr {
	return p.record(fieldList{names: []string{spreadName}, values: one(x)})
}

// Open reports whether a Record can have fields that are not known until it is built.
func (e *Expr) Open() bool { return slices.Contains(e.Names, spreadName) }

// field returns x.name, as a column of its own where it can.
func (p *planner) field(x *Expr, name string) *Expr {
	p.spend(1)
	switch {
	case x.Op == invalid:
		return x
	case x.Op == Read && x.Column.field != nil:
		return x.Column.field(name)
	case x.Op != Record:
		return &Expr{Op: Field, Args: one(x), Name: name}
	}
	if named := p.named(x, name); named != nil {
		return named
	}
	if spread := p.spreadFields(x, name); spread != nil {
		return firstOf(spread...)
	}
	return null()
}

// named returns the field of a Record that has a name, or nil.
func (p *planner) named(record *Expr, name string) *Expr {
	p.spendSearch(len(record.Names))
	for i, other := range record.Names {
		if other != spreadName && value.SameName(other, name) {
			return record.Args[i]
		}
	}
	return nil
}

// spreadFields returns the field of that name in each Spread of a Record.
func (p *planner) spreadFields(record *Expr, name string) (fields []*Expr) {
	for _, arg := range record.Args {
		if arg.Op == Spread {
			fields = append(fields, p.field(arg.Args[0], name))
		}
	}
	return fields
}

// whole returns a Record as one value. An event that is only spread is itself.
func whole(record *Expr) *Expr {
	if len(record.Args) == 1 && record.Args[0].Op == Spread {
		if x := record.Args[0].Args[0]; x.Op == Read && x.Column.Kind == value.Record {
			return x
		}
	}
	return record
}

// fieldValue returns the value that a Record was given for its i-th field, whether that is named or spread.
func fieldValue(record *Expr, i int) *Expr {
	if record.Args[i].Op == Spread {
		return record.Args[i].Args[0]
	}
	return record.Args[i]
}

// fieldAt follows a path of fields from x.
func (p *planner) fieldAt(x *Expr, path []string) *Expr {
	for _, name := range path {
		x = p.field(x, name)
	}
	return x
}
