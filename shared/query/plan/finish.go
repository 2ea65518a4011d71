package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// finish splits a statement into its stages, drops what nothing reads, and puts
// the rest in an order that does not depend on the query's spelling.
func (p *planner) finish(s *Statement) {
	s.Root.Walk(func(n *Node) {
		n.Merged = n.Stateful() || slices.ContainsFunc(n.Inputs, func(input *Node) bool { return input.Merged })
		p.expandInDecoder(n)
		if _, ok := n.Op.(*Union); ok {
			for _, input := range n.Inputs {
				if scan := referenceScan(input); scan != nil {
					p.errors.Addf(scan.Source.Pos, "%s is reference data, which cannot be in a UNION", scan.Source.Name)
				}
			}
		}
	})
	p.markRead(one(s.Row), 1)
	p.prune(s.Root, 2)
	p.arrange(s, s.Root, 2)
}

// expandInDecoder lets the decoder read the fields of an array's elements in its
// one pass over the event.
func (p *planner) expandInDecoder(n *Node) {
	apply, ok := n.Op.(*Apply)
	if !ok || apply.Properties || n.Merged || apply.Arg.Op != Read || apply.Arg.Column.Path == nil {
		return
	}
	array := apply.Arg.Column
	for len(n.Inputs) > 0 {
		n = n.Inputs[0]
	}
	if scan, ok := n.Op.(*Scan); ok && scan.byName[pathKey(array.Path)] == array && !array.Declared {
		c := &Column{Name: array.Name, Path: array.Path, Mention: array.Mention, Expand: apply}
		scan.Columns, apply.Arg = append(scan.Columns, c), at(apply.Arg.Pos, read(c))
	}
}

func (p *planner) markRead(exprs []*Expr, depth int) {
	for _, e := range exprs {
		e.Walk(func(e *Expr) {
			p.spend(1)
			if e.Op == quoted {
				e.Op = Coalesce
			}
			if c := e.Column; c != nil && (c.reader == 0 || depth < c.reader) {
				c.reader = depth
			}
		})
	}
}

func unread(c *Column) bool { return c.reader == 0 && !c.Declared }

// keepRead returns the items whose column is read.
func keepRead[T any](items []T, columns []*Column) (kept []T) {
	for i, item := range items {
		if !unread(columns[i]) {
			kept = append(kept, item)
		}
	}
	return kept
}

// prune works from the top down, so all the readers of a column are known by
// the time that its writer is reached.
func (p *planner) prune(n *Node, depth int) {
	idle := false
	switch op := n.Op.(type) {
	case *Compute:
		op.Exprs, op.Columns = keepRead(op.Exprs, op.Columns), keepRead(op.Columns, op.Columns)
		idle = op.Columns == nil
	case *Analytic:
		idle = unread(op.Column)
	case *Union:
		for i, arm := range op.Arms {
			op.Arms[i] = keepRead(arm, op.Columns)
		}
		op.Columns = keepRead(op.Columns, op.Columns)
	case *Apply:
		op.Columns = keepRead(op.Columns, op.Columns)
	case *Group:
		op.Aggregates = slices.DeleteFunc(op.Aggregates, func(a *Aggregate) bool { return unread(a.Column) })
	}
	if idle {
		*n = *n.Inputs[0]
		p.prune(n, depth)
		return
	}
	p.markRead(n.Op.reads(), depth)
	if scan, ok := n.Op.(*Scan); ok {
		scan.Columns = keepRead(scan.Columns, scan.Columns)
	}
	for _, input := range n.Inputs {
		p.prune(input, depth+1)
	}
}

// arrange works from the bottom up. It gives columns their keys and registers,
// and nodes their signatures and live columns.
func (p *planner) arrange(s *Statement, n *Node, depth int) {
	n.Merged = n.Stateful()
	var below []string
	for _, input := range n.Inputs {
		p.arrange(s, input, depth+1)
		n.Merged, n.Live = n.Merged || input.Merged, append(n.Live, input.Live...)
		below = append(below, input.signature)
		if n.Stateful() {
			below = append(below, liveKeys(input))
		}
	}
	n.ID, s.Nodes = len(s.Nodes), append(s.Nodes, n)

	t := &teller{scripts: p.UDFs, exact: true}
	origin := strings.Join(below, " ")
	if scan, ok := n.Op.(*Scan); ok {
		origin = fmt.Sprint(fold(scan.Source.Name), s.scansBefore(n))
	}
	t.define(n.Op, origin)
	switch n.Op.(type) {
	case *Step, *Compute: // all that these do is in the keys of their columns
		n.signature = origin
	default:
		n.signature = digest(origin, n.Op.describe(t))
	}

	columns := slices.SortedStableFunc(slices.Values(n.Op.columns()), func(a, b *Column) int { return cmp.Compare(a.key, b.key) })
	for _, c := range columns {
		c.Register = s.Registers
		s.Registers++
	}
	n.Live = slices.DeleteFunc(append(n.Live, columns...), func(c *Column) bool { return c.reader == 0 || c.reader >= depth })
	p.spend(len(n.Live) / 4)
}

func (s *Statement) scansBefore(n *Node) (count int) {
	for _, other := range s.Nodes[:n.ID] {
		if len(other.Inputs) == 0 {
			count++
		}
	}
	return count
}

func liveKeys(n *Node) string {
	keys := make([]string, len(n.Live))
	for i, c := range n.Live {
		keys[i] = c.key
	}
	return strings.Join(keys, ",")
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}

// Fingerprint is the same for two statements if one can carry on from the
// other's state. It covers the stateful nodes and all that is below them, and
// whatever else the caller adds.
func (s *Statement) Fingerprint(more ...string) string {
	var visit func(n *Node, held bool)
	visit = func(n *Node, held bool) {
		switch scan, isScan := n.Op.(*Scan); {
		case n.Stateful():
			more = append(more, n.signature)
		case held && !n.Merged: // its rows wait in the merge for their turn
			more = append(more, n.signature, liveKeys(n))
		case isScan && !scan.Reference:
			more = append(more, fold(scan.Source.Name), (&teller{exact: true}).list(scan.reads()))
		default:
			inputs := n.Inputs
			if _, isLookup := n.Op.(*Join); isLookup {
				inputs = inputs[:1]
			}
			for _, input := range inputs {
				visit(input, n.Merged)
			}
		}
	}
	visit(s.Root, false)
	return digest(more...)
}
