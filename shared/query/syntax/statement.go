package syntax

import (
	"strings"
)

func (p *parser) statement(script *Script) {
	switch {
	case p.accept(";"):
	case p.accept("CREATE"):
		script.Tables = append(script.Tables, p.table())
	case p.accept("WITH"):
		// Each step is kept as it is read, so that an error in a later one does not lose it.
		script.Steps = append(script.Steps, p.step())
		for p.accept(",") {
			script.Steps = append(script.Steps, p.step())
		}
	case p.isAny("SELECT", "("):
		query := p.query()
		if !p.atEnd() && !p.isAny(";", "SELECT", "(", "WITH", "CREATE") {
			panic(p.expected("the end of the statement"))
		}
		script.Queries = append(script.Queries, query)
	case p.isAny("INSERT", "UPDATE", "DELETE", "DECLARE", "SET"):
		p.refuse(p.peek().key, "a query is made of CREATE TABLE, WITH and SELECT ... INTO")
	default:
		panic(p.expected("SELECT, WITH or CREATE TABLE"))
	}
}

func (p *parser) table() *Table {
	p.expect("TABLE")
	table := &Table{Name: p.name("the name of an input")}
	p.expect("(")
	for {
		name := p.name("the name of a column")
		table.Columns = append(table.Columns, TableColumn{Name: name, Type: p.typeName()})
		hasComma := p.accept(",")
		if !hasComma || p.is(")") { // the last column may have a comma too
			break
		}
	}
	p.expect(")")
	return table
}

func (p *parser) typeName() Type {
	name := p.name("a type")
	t := Type{Name: strings.ToLower(name.Name)}
	if p.accept("(") {
		sizes := list(p, func() string { return strings.ToLower(p.next().text) })
		t.Size = strings.Join(sizes, ",")
		p.expect(")")
	}
	t.Pos = p.since(name.Pos)
	return t
}

// step reads one step of a WITH. It skips a body that does not parse, so that
// later steps are still checked.
func (p *parser) step() *Step {
	step := &Step{Name: p.name("the name of a step")}
	if p.accept("(") {
		step.Columns = list(p, func() Ident { return p.name("the name of a column") })
		p.expect(")")
	}
	p.expect("AS", "(")
	parsed := p.try(func() {
		query := p.query()
		p.expect(")")
		step.Query = query
	})
	if !parsed {
		for p.peek().depth > 0 && !p.atEnd() {
			p.next()
		}
		p.accept(")")
	}
	return step
}

func (p *parser) query() *Query {
	defer p.restoreNesting(p.nesting)
	p.descend()
	query := &Query{Arms: p.arms()}
	for p.accept("UNION") {
		p.accept("ALL") // a UNION of streams never drops duplicates
		query.Arms = append(query.Arms, p.arms()...)
	}
	switch {
	case p.isAny("EXCEPT", "INTERSECT"):
		p.refuse(p.peek().key, "use a JOIN that DATEDIFF bounds in time")
	case p.is("ORDER", "BY"):
		p.refuse("ORDER BY on a statement",
			"a stream has no end to sort; rank within a window with CollectTop or TopOne")
	}
	return query
}

// arms reads one operand of a UNION: a SELECT, or a query in parentheses.
func (p *parser) arms() []*Select {
	if !p.accept("(") {
		return []*Select{p.selectArm()}
	}
	arms := p.query().Arms
	p.expect(")")
	return arms
}

func (p *parser) selectArm() *Select {
	s := &Select{Pos: p.peek().Pos}
	p.expect("SELECT")
	s.Distinct = p.quantifier()
	if p.is("TOP") && (p.ahead(1).kind == numberToken || p.ahead(1).key == "(") {
		p.refuse("SELECT TOP", "rank within a window with CollectTop or TopOne")
	}
	s.Items = list(p, p.item)
	if p.accept("INTO") {
		s.Into = p.streamName("the name of an output")
	}
	p.expect("FROM")
	s.From, s.Joins = p.joinedSources()
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	if p.accept("GROUP", "BY") {
		s.GroupBy = list(p, p.expr)
	}
	if p.accept("HAVING") {
		s.Having = p.expr()
	}
	return s
}

// quantifier reads DISTINCT or ALL, and reports whether it was DISTINCT.
func (p *parser) quantifier() bool {
	// ALL is not reserved, so it is a column unless an expression follows it.
	after := p.ahead(1)
	startsExpr := after.kind != symbolToken && !reserved[after.key]
	if p.is("ALL") && (startsExpr || after.key == "*") {
		p.next()
		return false
	}
	return p.accept("DISTINCT")
}

// item reads an entry of a select list, whose alias can also come first: total = a + b.
func (p *parser) item() Item {
	if p.atAlias() && p.ahead(1).key == "=" {
		alias := p.ident()
		p.next()
		return Item{Alias: alias, Expr: p.expr()}
	}
	return p.aliased()
}

// aliased reads an expression and its alias, if it has one.
func (p *parser) aliased() Item {
	item := Item{Expr: p.expr()}
	// Whoever writes list[0] means an element, and not the alias "0".
	t := p.peek()
	adjoins := t.Start == item.Expr.Span().End
	isIndex := t.quote == '[' && strings.Trim(t.text, "0123456789") == ""
	if adjoins && isIndex {
		panic(p.expected("a comma or an alias"))
	}
	item.Alias = p.alias()
	return item
}
