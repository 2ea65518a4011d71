package plan

import (
	"slices"

	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// A TimeColumn is an output column that holds its row's time.
type TimeColumn struct {
	// Offset is how far the column's value lies from the row's time, as for a window's start.
	Offset value.Time
	// Unadjusted says that the column is the one of TIMESTAMP BY, and so differs
	// from the row's time where the time policy moved the event.
	Unadjusted bool
}

// TimeColumn reports whether the output column of that name holds its row's time.
func (s *Statement) TimeColumn(name string) (TimeColumn, bool) { return timeIn(s.Root, s.Row, name) }

// TimeField returns the name of the top-level field that is the scan's whole
// TIMESTAMP BY, or "" if that is anything else.
func (o *Scan) TimeField() string {
	e := o.Timestamp
	if e != nil && e.Op == Cast {
		e = e.Args[0]
	}
	if e == nil || e.Op != Read || len(e.Column.Path) != 1 {
		return ""
	}
	return e.Column.Path[0]
}

// timeIn reports whether e, or its field of that name unless that is empty, is the time of n's rows.
func timeIn(n *Node, e *Expr, field string) (TimeColumn, bool) {
	switch {
	case e.Op == Read:
		return timeInColumn(n, e.Column, field)
	case e.Op == Record && field != "":
		return timeInRecord(n, e, field)
	case field != "":
		return TimeColumn{}, false
	case e.Op == Timestamp:
		return TimeColumn{}, true
	case e.Op == Field:
		return timeIn(n, e.Args[0], e.Name)
	case e.Op == Cast && e.Kind == value.Datetime:
		return timeIn(n, e.Args[0], "")
	case e.Op == Function && e.Name == "DATEADD":
		return timeInDateAdd(n, e)
	}
	return TimeColumn{}, false
}

func timeInRecord(n *Node, record *Expr, field string) (TimeColumn, bool) {
	var spreads []*Expr
	for i, name := range record.Names {
		if name == spreadName {
			spreads = append(spreads, fieldValue(record, i))
		} else if value.SameName(name, field) {
			return timeIn(n, record.Args[i], "")
		}
	}
	if len(spreads) != 1 {
		return TimeColumn{}, false
	}
	return timeIn(n, spreads[0], field)
}

// timeInDateAdd knows a time that is moved back by a fixed length.
func timeInDateAdd(n *Node, e *Expr) (TimeColumn, bool) {
	column, isTime := timeIn(n, e.Args[2], "")
	unit, isFixed := units[e.Args[0].Value.Text()]
	count, isLiteral := literalInteger(e.Args[1])
	back := -value.Time(count)
	if !isTime || !isFixed || !isLiteral || back < 0 || back > MaxDuration/unit {
		return TimeColumn{}, false
	}
	column.Offset -= back * unit
	return column, true
}

func literalInteger(e *Expr) (int64, bool) {
	if e.Op == syntax.Subtract && len(e.Args) == 1 {
		n, ok := literalInteger(e.Args[0])
		return -n, ok
	}
	if e.Op != Constant || e.Value.Kind() != value.Bigint {
		return 0, false
	}
	return e.Value.Int(), true
}

// timeInColumn follows a column down to the operator that writes it, as long as rows keep their time.
func timeInColumn(n *Node, c *Column, field string) (TimeColumn, bool) {
	place := slices.Index(n.Op.columns(), c)
	switch op := n.Op.(type) {
	case *Scan:
		return TimeColumn{Unadjusted: true}, place >= 0 && op.isTime(c, field)
	case *Group, *Match:
		return TimeColumn{}, false
	case *Join:
		if op.Reference == nil {
			return TimeColumn{}, false
		}
	case *Compute:
		if place >= 0 {
			return timeIn(n.Inputs[0], op.Exprs[place], field)
		}
	case *Union:
		return timeInUnion(n, op, place, field)
	}
	return timeInColumn(n.Inputs[0], c, field)
}

// isTime reports whether a column of the scan, or that field of it, is what TIMESTAMP BY reads.
func (o *Scan) isTime(c *Column, field string) bool {
	path := c.Path
	if field != "" {
		path = append(slices.Clone(path), field)
	}
	return c.Metadata == "" && len(path) == 1 && value.SameName(path[0], o.TimeField())
}

func timeInUnion(n *Node, union *Union, place int, field string) (column TimeColumn, isTime bool) {
	if place < 0 {
		return TimeColumn{}, false
	}
	for i, arm := range union.Arms {
		own, isTime := timeIn(n.Inputs[i], arm[place], field)
		if !isTime || i > 0 && own != column {
			return TimeColumn{}, false
		}
		column = own
	}
	return column, true
}
