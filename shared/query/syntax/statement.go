package syntax

import (
	"strings"

	"sluice/shared/query/diag"
)

func (p *parser) statement(script *Script) {
	switch {
	case p.accept(";"):
	case p.accept("CREATE"):
		script.Tables = append(script.Tables, p.table())
	case p.accept("WITH"):
		script.Steps = append(script.Steps, p.step())
		for p.accept(",") {
			script.Steps = append(script.Steps, p.step())
		}
	case p.is("SELECT") || p.is("("):
		query := p.query()
		if p.peek().kind != endToken && !p.is(";") && !p.is("SELECT") && !p.is("(") && !p.is("WITH") && !p.is("CREATE") {
			panic(p.expected("the end of the statement"))
		}
		script.Queries = append(script.Queries, query)
	case p.is("INSERT") || p.is("UPDATE") || p.is("DELETE") || p.is("DECLARE") || p.is("SET"):
		p.refuse(p.peek().key, "a query is made of CREATE TABLE, WITH and SELECT ... INTO")
	default:
		panic(p.expected("SELECT, WITH or CREATE TABLE"))
	}
}

func (p *parser) table() *Table {
	p.expect("TABLE")
	table := &Table{Name: p.name("the name of an input")}
	p.expect("(")
	for more := true; more; more = p.accept(",") && !p.is(")") {
		table.Columns = append(table.Columns, TableColumn{p.name("the name of a column"), p.typeName()})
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

// step skips a body that does not parse, so that later steps are still checked.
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
		for p.peek().depth > 0 && p.peek().kind != endToken {
			p.next()
		}
		p.accept(")")
	}
	return step
}

func (p *parser) query() *Query {
	defer p.restore(p.nesting)
	p.descend()
	query := &Query{}
	for more := true; more; more = p.accept("UNION", "ALL") || p.accept("UNION") {
		if p.accept("(") {
			query.Arms = append(query.Arms, p.query().Arms...)
			p.expect(")")
		} else {
			query.Arms = append(query.Arms, p.selectArm())
		}
	}
	switch {
	case p.is("EXCEPT") || p.is("INTERSECT"):
		p.refuse(p.peek().key, "use a JOIN that DATEDIFF bounds in time")
	case p.is("ORDER", "BY"):
		p.refuse("ORDER BY on a statement", "a stream has no end to sort; rank within a window with CollectTop or TopOne")
	}
	return query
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
	s.From = p.source()
	for join := p.join(); join != nil; join = p.join() {
		s.Joins = append(s.Joins, join)
	}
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
	if after := p.ahead(1); p.is("ALL") && (after.key == "*" || after.kind != symbolToken && !reserved[after.key]) {
		p.next()
		return false
	}
	return p.accept("DISTINCT")
}

func (p *parser) item() Item {
	if (p.atName() || p.peek().kind == stringToken) && p.ahead(1).key == "=" {
		alias := p.ident()
		p.next()
		return Item{Alias: alias, Expr: p.expr()}
	}
	return p.aliased()
}

func (p *parser) aliased() Item {
	item := Item{Expr: p.expr()}
	if t := p.peek(); t.quote == '[' && t.Start == item.Expr.Span().End && strings.Trim(t.text, "0123456789") == "" {
		panic(p.expected("a comma or an alias"))
	}
	item.Alias = p.alias()
	return item
}

// streamName reads the name of an input or output. Hyphens are common in those,
// and cannot mean anything else here.
func (p *parser) streamName(what string) Ident {
	name := p.name(what)
	for name.Quote == 0 && p.is("-") && p.peek().Start == name.End && p.ahead(1).Start == name.End+1 &&
		(p.ahead(1).kind == wordToken || p.ahead(1).kind == numberToken) {
		p.next()
		name.Name += "-" + p.next().text
		name.Pos = p.since(name.Pos)
	}
	return name
}

func (p *parser) source() *Source {
	s := &Source{Pos: p.peek().Pos}
	if p.accept("(") {
		s.Subquery = p.query()
		p.expect(")")
	} else {
		s.Name = p.streamName("the name of an input or step")
		s.Pos = s.Name.Pos
	}
	s.Alias = p.alias()
	for {
		switch {
		case s.Timestamp == nil && p.accept("TIMESTAMP", "BY"):
			s.Timestamp = p.expr()
			if p.accept("OVER") {
				s.Over = p.keys()
			}
		case s.PartitionBy == nil && p.accept("PARTITION", "BY"):
			s.PartitionBy = p.keys()
			if p.is("INTO") && p.ahead(1).kind == numberToken {
				p.at += 2 // a hint of how many shards to use, which changes no row
			}
		case s.Match == nil && p.is("MATCH_RECOGNIZE"):
			s.Match = p.match()
		case s.Alias.Name == "" && p.is("AS"):
			s.Alias = p.alias()
		default:
			return s
		}
	}
}

// keys reads a list of keys, which may stand in parentheses.
func (p *parser) keys() []Expr {
	if open := p.peek(); open.key == "(" {
		for i := 1; p.ahead(i).depth > open.depth && p.ahead(i).kind != endToken; i++ {
			if t := p.ahead(i); t.key == "," && t.depth == open.depth+1 {
				p.next()
				keys := list(p, p.expr)
				p.expect(")")
				return keys
			}
		}
	}
	return list(p, p.expr)
}

// join returns nil if no JOIN or APPLY comes next.
func (p *parser) join() *Join {
	j := &Join{Pos: p.peek().Pos, Outer: p.is("LEFT") || p.is("OUTER")}
	switch {
	case p.is("RIGHT") || p.is("FULL"):
		p.refuse(p.peek().key+" OUTER JOIN", "Stream Analytics has only JOIN and LEFT JOIN; swap the sides, or UNION two LEFT JOINs")
	case p.is(","):
		p.refuse("a list of sources in FROM", "write JOIN ... ON")
	case p.accept("CROSS", "APPLY") || p.accept("OUTER", "APPLY"):
		j.Pos = p.since(j.Pos)
		x := p.postfix()
		call, ok := x.(*Call)
		if !ok {
			panic(diag.Errorf(x.Span(), "APPLY needs GetArrayElements(...) or GetRecordProperties(...)"))
		}
		j.Call, j.Alias = call, p.alias()
	case p.accept("CROSS", "JOIN"):
		j.Pos = p.since(j.Pos)
		j.Source = p.source()
	case p.accept("JOIN") || p.accept("INNER", "JOIN") || p.accept("LEFT", "JOIN") || p.accept("LEFT", "OUTER", "JOIN"):
		j.Pos = p.since(j.Pos)
		j.Source = p.source()
		p.expect("ON")
		j.On = p.expr()
	default:
		return nil
	}
	return j
}
