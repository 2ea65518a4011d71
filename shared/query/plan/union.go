package plan

import (
	"slices"

	"sluice/shared/query/syntax"
)

// query plans a SELECT, or a UNION of several.
func (p *planner) query(query *syntax.Query) relation {
	if len(query.Arms) == 1 {
		return p.selectArm(query.Arms[0])
	}
	var inputs []*Node
	var arms []relation
	var rows []*Expr
	for _, arm := range query.Arms {
		r := p.selectArm(arm)
		inputs = append(inputs, r.node)
		arms = append(arms, r)
		rows = append(rows, r.row)
	}
	union := &Union{Arms: make([][]*Expr, len(query.Arms))}
	node := p.node(union, inputs...)
	partitionID := p.partitionOfUnion(union, arms)

	if slices.ContainsFunc(rows, (*Expr).Open) {
		// The columns of a * are not known, so each arm passes on its row as one value.
		row := p.unionColumn(union, "row", func(arm int) *Expr { return whole(rows[arm]) })
		return relation{node: node, row: p.spreadOf(read(row)), partitionID: partitionID}
	}

	// An arm that has all the names of the first is matched by name, and any other by position.
	names := rows[0].Names
	byName := make([]bool, len(rows))
	for i, row := range rows {
		if len(row.Names) != len(names) {
			p.errors.Addf(query.Arms[i].Pos,
				"this arm of the UNION has %d columns, and the first has %d", len(row.Names), len(names))
			return p.unknownRelation()
		}
		isLacking := func(name string) bool { return p.named(row, name) == nil }
		byName[i] = !slices.ContainsFunc(names, isLacking)
	}
	var row fieldList
	for position, name := range names {
		c := p.unionColumn(union, name, func(arm int) *Expr {
			if byName[arm] {
				return p.named(rows[arm], name)
			}
			return rows[arm].Args[position]
		})
		row.add(name, read(c))
	}
	return relation{node: node, row: p.record(row), partitionID: partitionID}
}

// unionColumn adds a column to a union. valueIn gives its value in each arm.
func (p *planner) unionColumn(union *Union, name string, valueIn func(arm int) *Expr) *Column {
	values := make([]*Expr, len(union.Arms))
	for arm := range union.Arms {
		values[arm] = valueIn(arm)
		union.Arms[arm] = append(union.Arms[arm], values[arm])
	}
	p.spend(len(union.Arms))
	c := &Column{Name: name, Kind: commonKind(values)}
	union.Columns = append(union.Columns, c)
	return withFields(c, func(field string) *Column {
		return p.unionColumn(union, field, func(arm int) *Expr { return p.field(values[arm], field) })
	})
}
