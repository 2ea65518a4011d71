package plan

import (
	"slices"

	"sluice/shared/query/diag"
)

// stamp gives a TIMESTAMP BY to the scans below n. keys[0] is the time, and the
// rest are the keys of OVER.
func (p *planner) stamp(n *Node, keys []*Expr, pos diag.Pos) {
	switch op := n.Op.(type) {
	case *Scan:
		p.stampScan(op, keys, pos)
	case *Step, *Filter:
		for _, input := range n.Inputs {
			p.stamp(input, keys, pos)
		}
	case *Compute:
		p.stamp(n.Inputs[0], p.substitute(keys, op.Columns, op.Exprs), pos)
	case *Union:
		for i, input := range n.Inputs {
			p.stamp(input, p.substitute(keys, op.Columns, op.Arms[i]), pos)
		}
	default:
		p.errors.Addf(pos, "TIMESTAMP BY cannot follow a window, JOIN, APPLY or analytic function").
			Hint("put it on the input, where the first step reads it")
	}
}

// substitute copies some expressions, with each of the columns replaced by its definition.
func (p *planner) substitute(list []*Expr, columns []*Column, definitions []*Expr) []*Expr {
	return p.rewriteAll(list, func(e *Expr) *Expr {
		p.spendSearch(len(columns))
		if i := slices.Index(columns, e.Column); i >= 0 {
			return definitions[i]
		}
		return nil
	})
}

func (p *planner) stampScan(scan *Scan, keys []*Expr, pos diag.Pos) {
	if slices.ContainsFunc(keys, readsTime) {
		p.errors.Addf(pos, "TIMESTAMP BY cannot use System.Timestamp(), which it defines")
	}
	timestamp, over := keys[0], keys[1:]
	switch {
	case scan.Reference:
		p.errors.Addf(pos, "%s is reference data, which has no TIMESTAMP BY", scan.Source.Name)
	case scan.Timestamp == nil:
		scan.Timestamp, scan.Over = timestamp, over
	case !p.same(scan.Timestamp, timestamp) || !p.allSame(scan.Over, over):
		p.errors.Addf(pos, "%s has another TIMESTAMP BY at %s", scan.Source.Name, scan.Timestamp.Pos.Place()).
			Hint("an event has one timestamp; to use two, read the hub as two inputs")
	}
}

// shareTimestamps gives all the scans of an input in a statement the same TIMESTAMP BY.
func (p *planner) shareTimestamps(root *Node) {
	var scans []*Node
	firstStamped := map[string]*Scan{} // by input
	root.Walk(func(n *Node) {
		scan, isScan := n.Op.(*Scan)
		if !isScan || scan.Reference {
			return
		}
		scans = append(scans, n)
		input := fold(scan.Source.Name)
		if scan.Timestamp != nil && firstStamped[input] == nil {
			firstStamped[input] = scan
		}
	})
	for _, n := range scans {
		scan := n.Op.(*Scan)
		first := firstStamped[fold(scan.Source.Name)]
		if first == nil {
			continue
		}
		p.copyTimestamp(first, scan)
		if len(scan.Over) > 0 && p.Time.Enabled {
			p.insertAbove(n, &Substream{Keys: scan.Over})
		}
	}
}

// copyTimestamp restates one scan's TIMESTAMP BY in the columns of another, and stamps that.
func (p *planner) copyTimestamp(from, to *Scan) {
	keys := p.rewriteAll(gather(one(from.Timestamp), from.Over), func(e *Expr) *Expr {
		if e.Op != Read {
			return nil
		}
		own := *e
		own.Column = p.scanColumn(to, e.Column.Path, e.Column.Metadata)
		return &own
	})
	pos := to.Source.Pos
	if to.Timestamp != nil {
		// If the two differ, the error stands at this one and names the place of the first.
		pos = to.Timestamp.Pos
		to.Timestamp.Pos = from.Timestamp.Pos
	}
	p.stampScan(to, keys, pos)
}

func readsTime(e *Expr) (found bool) {
	e.Walk(func(part *Expr) {
		if part.Op == Timestamp {
			found = true
		}
	})
	return found
}

// ReadsTime reports whether any expression is System.Timestamp().
func (s *Statement) ReadsTime() bool {
	return slices.ContainsFunc(s.Nodes, func(n *Node) bool { return slices.ContainsFunc(n.Op.reads(), readsTime) })
}
