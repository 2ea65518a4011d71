package syntax

import "sluice/shared/query/diag"

// joinedSources reads a source and its joins. They join from the left, so parentheses
// around the first of them change nothing.
func (p *parser) joinedSources() (first *Source, joins []*Join) {
	if p.atParenthesizedSource() {
		first, joins = p.parenthesizedSources()
	} else {
		first = p.source()
	}
	for join := p.join(); join != nil; join = p.join() {
		joins = append(joins, join)
	}
	return first, joins
}

func (p *parser) parenthesizedSources() (*Source, []*Join) {
	defer p.restoreNesting(p.nesting)
	p.descend()
	p.expect("(")
	first, joins := p.joinedSources()
	p.expect(")")
	return first, joins
}

// atParenthesizedSource reports whether a parenthesis comes next that holds sources, and not a subquery.
func (p *parser) atParenthesizedSource() bool {
	if !p.is("(") {
		return false
	}
	// The first word that is not within further parentheses tells: ((SELECT ...) a JOIN ...).
	for _, t := range p.tokens[p.at+1:] {
		switch {
		case t.key == "(" || t.key == ")":
			if t.depth <= p.peek().depth && t.key == ")" {
				return !p.startsQuery()
			}
		case t.depth == p.peek().depth+1:
			return t.key != "SELECT" && t.key != "UNION" && t.key != "WITH"
		}
	}
	return false
}

// startsQuery reports whether SELECT comes next, after any opening parentheses.
func (p *parser) startsQuery() bool {
	n := 0
	for p.ahead(n).key == "(" {
		n++
	}
	return p.ahead(n).key == "SELECT"
}

// joinedSource reads the right side of a JOIN.
func (p *parser) joinedSource() *Source {
	if !p.atParenthesizedSource() {
		return p.source()
	}
	source, joins := p.parenthesizedSources()
	if joins != nil {
		panic(diag.Errorf(joins[0].Pos, "the right side of a JOIN cannot be a join in parentheses").
			Hint("join the sources one after another, or make this join a step of a WITH"))
	}
	return source
}

// source reads what FROM or JOIN names, and its clauses, which can come in any order.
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
				p.at += 2 // INTO n only says how many shards to use, which changes no row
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

// streamName reads the name of an input or output. Hyphens are common in those,
// and cannot mean anything else here.
func (p *parser) streamName(what string) Ident {
	name := p.name(what)
	for name.Quote == 0 && p.atHyphenAfter(name) {
		p.next()
		name.Name += "-" + p.next().text
		name.Pos = p.since(name.Pos)
	}
	return name
}

// atHyphenAfter reports whether a name goes on with a hyphen and a word or number, with no spaces.
func (p *parser) atHyphenAfter(name Ident) bool {
	hyphen, part := p.peek(), p.ahead(1)
	adjoins := hyphen.Start == name.End && part.Start == hyphen.End
	return hyphen.key == "-" && adjoins && (part.kind == wordToken || part.kind == numberToken)
}

// keys reads a list of keys, which may stand in parentheses.
func (p *parser) keys() []Expr {
	if !p.atParenthesizedList() {
		return list(p, p.expr)
	}
	p.next()
	keys := list(p, p.expr)
	p.expect(")")
	return keys
}

// atParenthesizedList reports whether (a, b) comes next, and not an expression such as (a + b).
func (p *parser) atParenthesizedList() bool {
	if !p.is("(") {
		return false
	}
	inside := p.peek().depth + 1
	for _, t := range p.tokens[p.at+1:] {
		if t.depth < inside {
			break
		}
		if t.key == "," && t.depth == inside {
			return true
		}
	}
	return false
}

// join reads a JOIN or an APPLY. It returns nil if neither comes next.
func (p *parser) join() *Join {
	j := &Join{Pos: p.peek().Pos, Outer: p.isAny("LEFT", "OUTER")}
	switch {
	case p.isAny("RIGHT", "FULL"):
		p.refuse(p.peek().key+" OUTER JOIN",
			"Stream Analytics has only JOIN and LEFT JOIN; swap the sides, or UNION two LEFT JOINs")
	case p.is(","):
		p.refuse("a list of sources in FROM", "write JOIN ... ON")
	case p.accept("CROSS", "APPLY"), p.accept("OUTER", "APPLY"):
		j.Pos = p.since(j.Pos)
		j.Call = p.appliedCall()
		j.Alias = p.alias()
	case p.accept("CROSS", "JOIN"):
		j.Pos = p.since(j.Pos)
		j.Source = p.joinedSource()
	case p.accept("JOIN"), p.accept("INNER", "JOIN"), p.accept("LEFT", "JOIN"), p.accept("LEFT", "OUTER", "JOIN"):
		j.Pos = p.since(j.Pos)
		j.Source = p.joinedSource()
		p.expect("ON")
		j.On = p.expr()
	default:
		return nil
	}
	return j
}

func (p *parser) appliedCall() *Call {
	x := p.postfix()
	call, isCall := x.(*Call)
	if !isCall {
		panic(diag.Errorf(x.Span(), "APPLY needs GetArrayElements(...) or GetRecordProperties(...)"))
	}
	return call
}
