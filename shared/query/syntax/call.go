package syntax

import "sluice/shared/query/diag"

// atArguments reports whether the arguments of a call come next, and not a statement in parentheses.
func (p *parser) atArguments() bool { return p.is("(") && !p.is("(", "SELECT") }

func (p *parser) call(start diag.Pos, prefix, name Ident) *Call {
	call := &Call{Prefix: prefix, Name: name}
	p.expect("(")
	call.Distinct = p.quantifier()
	if !p.is(")") {
		call.Args = list(p, p.expr)
	}
	p.expect(")")
	if p.atOver() {
		call.Over = p.over()
	}
	call.Pos = p.since(start)
	return call
}

// atOver reports whether the OVER clause of a call comes next. In TIMESTAMP BY
// f(x) OVER (key), the OVER belongs to TIMESTAMP BY instead.
func (p *parser) atOver() bool {
	if !p.is("OVER", "(") {
		return false
	}
	first, second := p.ahead(2).key, p.ahead(3).key
	return first == ")" || first == "WHEN" || first == "LIMIT" || second == "BY"
}

func (p *parser) over() *Over {
	o := &Over{Pos: p.peek().Pos}
	p.expect("OVER", "(")
	for !p.accept(")") {
		switch {
		case o.PartitionBy == nil && p.accept("PARTITION", "BY"):
			o.PartitionBy = p.keys()
		case o.OrderBy == nil && p.accept("ORDER", "BY"):
			o.OrderBy = list(p, p.order)
		case o.Limit == nil && p.is("LIMIT"):
			o.Limit = p.limit()
		case o.When == nil && p.accept("WHEN"):
			o.When = p.expr()
		case p.is("ROWS") || p.is("RANGE"):
			p.refuse(p.peek().key+" in OVER", "bound the history with LIMIT DURATION(unit, length)")
		default:
			panic(p.expected("PARTITION BY, ORDER BY, LIMIT DURATION, WHEN or )"))
		}
	}
	o.Pos = p.since(o.Pos)
	return o
}

func (p *parser) order() Order {
	order := Order{Expr: p.expr()}
	if !p.accept("ASC") {
		order.Descending = p.accept("DESC")
	}
	return order
}

// limit reads LIMIT DURATION(unit, length), and returns the DURATION as a call.
func (p *parser) limit() *Call {
	p.expect("LIMIT")
	if !p.is("DURATION") {
		panic(p.expected("DURATION"))
	}
	name := p.ident()
	return p.call(name.Pos, Ident{}, name)
}
