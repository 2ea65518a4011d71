package plan

import (
	"slices"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// A relation is a planned stream.
type relation struct {
	node *Node
	row  *Expr // a Record whose values are columns
	scan *Scan // the input whose events the rows still are, if any
}

// The metadata that a Scan's column can hold.
const (
	ProcessedTime = "EventProcessedUtcTime"
	PartitionID   = "PartitionId"
	EnqueuedTime  = "EventEnqueuedUtcTime"
	IoTHub        = "IoTHub"
	EventHub      = "EventHub"
	User          = "User"
	EventID       = "EventId"
)

func (p *planner) unknownRelation() relation {
	return relation{node: p.node(&Step{}), row: p.record([]string{""}, one(&Expr{Op: invalid}))}
}

// relation plans what FROM or JOIN names. unbounded says that it is joined with
// no time bound.
func (p *planner) relation(s *syntax.Source, unbounded bool) relation {
	if s.Subquery != nil {
		return p.subquery(s.Subquery)
	}
	switch i, isStep := p.steps[fold(s.Name.Name)]; {
	case isStep && i < p.visible:
		return p.step(i)
	case isStep && i > p.visible:
		p.errors.Addf(s.Pos, "the step %s is defined later", s.Name.Name).Hint("a step can read only the steps above it")
		return p.unknownRelation()
	}
	return p.scan(s.Name, containsName(p.References, s.Name.Name) || p.Lone && unbounded)
}

func (p *planner) scan(name syntax.Ident, reference bool) relation {
	scan := &Scan{Source: name, Reference: reference, byName: map[string]*Column{}}
	var system []string
	if p.SystemColumns && !reference {
		system = []string{ProcessedTime, PartitionID, EnqueuedTime}
		if containsName(p.IoTHubs, name.Name) {
			system = append(system, IoTHub)
		}
	}
	var names []string
	var values []*Expr
	for _, d := range p.tables[fold(name.Name)] {
		if c := p.scanColumn(scan, []string{d.name.Name}, ""); !c.Declared && !containsName(system, d.name.Name) {
			c.Declared, c.Kind = true, d.kind
			names, values = append(names, d.name.Name), append(values, read(c))
		}
	}
	event := p.scanColumn(scan, nil, "")
	event.Name, event.Kind = name.Name, value.Record
	names, values = append(names, ""), append(values, read(event))
	for _, name := range system {
		names, values = append(names, name), append(values, read(p.scanColumn(scan, nil, name)))
	}
	r := relation{node: p.node(scan), row: p.record(names, values), scan: scan}
	if system != nil && !containsName(system, IoTHub) {
		// An event hub can carry the messages of an IoT hub, or copies of them.
		payload := event.field
		event.field = func(name string) *Expr {
			if value.SameName(name, IoTHub) {
				return firstOf(read(p.scanColumn(scan, nil, IoTHub)), payload(name))
			}
			return payload(name)
		}
	}
	return r
}

// scanColumn returns the column for a path of the payload, or for some metadata.
func (p *planner) scanColumn(scan *Scan, path []string, metadata string) *Column {
	p.spend(len(path))
	key := metadata + pathKey(path)
	c := scan.byName[key]
	if c == nil {
		c = &Column{Name: metadata + strings.Join(path, "."), Path: path, Metadata: metadata}
		scan.byName[key], scan.Columns = c, append(scan.Columns, c)
		if metadata == "" {
			c.field = func(name string) *Expr {
				child := p.scanColumn(scan, append(slices.Clip(path), name), "")
				child.parent = c
				return read(child)
			}
		}
	}
	return c
}

func pathKey(path []string) string {
	var key strings.Builder
	for _, name := range path {
		key.WriteString("\x00" + fold(name))
	}
	return key.String()
}

// withFields lets the fields of c be columns too. add makes the one for a name.
func withFields(c *Column, add func(name string) *Column) *Column {
	children := map[string]*Column{}
	c.field = func(name string) *Expr {
		if children[fold(name)] == nil {
			children[fold(name)] = add(name)
			children[fold(name)].parent = c
		}
		return read(children[fold(name)])
	}
	return c
}

// stamp gives TIMESTAMP BY to the scans below n. keys[0] is the time, and the
// rest are the keys of OVER.
func (p *planner) stamp(n *Node, keys []*Expr, pos diag.Pos) {
	substitute := func(columns []*Column, exprs []*Expr) []*Expr {
		return p.rewriteAll(keys, func(e *Expr) *Expr {
			p.spend(len(columns) / 8)
			if i := slices.Index(columns, e.Column); i >= 0 {
				return exprs[i]
			}
			return nil
		})
	}
	switch op := n.Op.(type) {
	case *Scan:
		p.stampScan(op, keys, pos)
	case *Step, *Filter:
		for _, input := range n.Inputs {
			p.stamp(input, keys, pos)
		}
	case *Compute:
		p.stamp(n.Inputs[0], substitute(op.Columns, op.Exprs), pos)
	case *Union:
		for i, input := range n.Inputs {
			p.stamp(input, substitute(op.Columns, op.Arms[i]), pos)
		}
	default:
		p.errors.Addf(pos, "TIMESTAMP BY cannot follow a window, JOIN, APPLY or analytic function").
			Hint("put it on the input, where the first step reads it")
	}
}

func (p *planner) stampScan(scan *Scan, keys []*Expr, pos diag.Pos) {
	for _, key := range keys {
		key.Walk(func(e *Expr) {
			if e.Op == Timestamp {
				p.errors.Addf(pos, "TIMESTAMP BY cannot use System.Timestamp(), which it defines")
			}
		})
	}
	switch {
	case scan.Reference:
		p.errors.Addf(pos, "%s is reference data, which has no TIMESTAMP BY", scan.Source.Name)
	case scan.Timestamp == nil:
		scan.Timestamp, scan.Over = keys[0], keys[1:]
	case !p.same(scan.Timestamp, keys[0]) || !p.allSame(scan.Over, keys[1:]):
		p.errors.Addf(pos, "%s has another TIMESTAMP BY at %s", scan.Source.Name, scan.Timestamp.Pos.Place()).
			Hint("an event has one timestamp; to use two, read the hub as two inputs")
	}
}

// shareTimestamps gives all the scans of an input in a statement the same TIMESTAMP BY.
func (p *planner) shareTimestamps(root *Node) {
	var scans []*Node
	stamped := map[string]*Scan{}
	root.Walk(func(n *Node) {
		if scan, ok := n.Op.(*Scan); ok && !scan.Reference {
			scans = append(scans, n)
			if name := fold(scan.Source.Name); scan.Timestamp != nil && stamped[name] == nil {
				stamped[name] = scan
			}
		}
	})
	for _, n := range scans {
		scan := n.Op.(*Scan)
		first := stamped[fold(scan.Source.Name)]
		if first == nil {
			continue
		}
		keys := p.rewriteAll(gather(one(first.Timestamp), first.Over), func(e *Expr) *Expr {
			if e.Op != Read {
				return nil
			}
			own := *e
			own.Column = p.scanColumn(scan, e.Column.Path, e.Column.Metadata)
			return &own
		})
		pos := scan.Source.Pos
		if scan.Timestamp != nil {
			pos = scan.Timestamp.Pos
			scan.Timestamp.Pos = first.Timestamp.Pos // for the message, if they differ
		}
		p.stampScan(scan, keys, pos)
		if len(scan.Over) > 0 && p.TimePolicy {
			p.insertAbove(n, &Substream{Keys: scan.Over})
		}
	}
}

// query plans a SELECT, or a UNION of several.
func (p *planner) query(query *syntax.Query) relation {
	if len(query.Arms) == 1 {
		return p.selectArm(query.Arms[0])
	}
	union := &Union{Arms: make([][]*Expr, len(query.Arms))}
	var inputs []*Node
	var rows []*Expr
	for _, arm := range query.Arms {
		r := p.selectArm(arm)
		inputs, rows = append(inputs, r.node), append(rows, r.row)
	}
	r := relation{node: p.node(union, inputs...)}
	if slices.ContainsFunc(rows, (*Expr).Open) {
		event := p.unionColumn(union, "row", func(arm int) *Expr { return whole(rows[arm]) })
		r.row = p.record([]string{""}, one(read(event)))
		return r
	}
	names := rows[0].Names
	byName := make([]bool, len(rows))
	for i, row := range rows {
		if len(row.Names) != len(names) {
			p.errors.Addf(query.Arms[i].Pos, "this arm of the UNION has %d columns, and the first has %d", len(row.Names), len(names))
			return p.unknownRelation()
		}
		byName[i] = !slices.ContainsFunc(names, func(name string) bool { return p.named(row, name) == nil })
	}
	var values []*Expr
	for j, name := range names {
		values = append(values, read(p.unionColumn(union, name, func(arm int) *Expr {
			if byName[arm] {
				return p.named(rows[arm], name)
			}
			return rows[arm].Args[j]
		})))
	}
	r.row = p.record(names, values)
	return r
}

func (p *planner) unionColumn(union *Union, name string, from func(arm int) *Expr) *Column {
	c := &Column{Name: name}
	for i := range union.Arms {
		e := from(i)
		if i == 0 {
			c.Kind = e.Kind
		} else if c.Kind != e.Kind {
			c.Kind = value.Null
		}
		c.origins, union.Arms[i] = append(c.origins, e), append(union.Arms[i], e)
	}
	p.spend(len(union.Arms))
	union.Columns = append(union.Columns, c)
	return withFields(c, func(name string) *Column {
		return p.unionColumn(union, name, func(arm int) *Expr { return p.field(c.origins[arm], name) })
	})
}
