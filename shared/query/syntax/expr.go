package syntax

import "sluice/shared/query/diag"

var (
	comparisons = map[string]Op{
		"=": Equal, "<>": NotEqual, "!=": NotEqual, "<": Less, "<=": LessEqual,
		">": Greater, ">=": GreaterEqual, "!<": GreaterEqual, "!>": LessEqual,
	}
	// As in T-SQL, the bitwise operators rank with + and -.
	sumOps     = map[string]Op{"+": Add, "-": Subtract, "&": BitAnd, "|": BitOr, "^": BitXor}
	productOps = map[string]Op{"*": Multiply, "/": Divide, "%": Modulo}
	constants  = map[string]LiteralKind{"NULL": Null, "TRUE": True, "FALSE": False}
)

func (p *parser) expr() Expr {
	defer p.restore(p.nesting)
	p.descend()
	return p.logical(Or, func() Expr { return p.logical(And, p.negation) })
}

func (p *parser) operation(start diag.Pos, op Op, args ...Expr) Expr {
	return &Operation{Pos: p.since(start), Op: op, Args: args}
}

// logical makes one operation of a whole run of AND or OR, however long.
func (p *parser) logical(op Op, operand func() Expr) Expr {
	start := p.peek().Pos
	args := []Expr{operand()}
	for p.accept(string(op)) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.operation(start, op, args...)
}

func (p *parser) negation() Expr {
	start := p.peek().Pos
	if !p.accept("NOT") {
		return p.predicate()
	}
	defer p.restore(p.nesting)
	p.descend()
	return p.operation(start, Not, p.negation())
}

func (p *parser) predicate() Expr {
	start := p.peek().Pos
	x := p.sum()
	if op, ok := comparisons[p.peek().key]; ok {
		p.next()
		// T-SQL allows a space inside <=, >= and <>.
		if joined, ok := comparisons[string(op)+p.peek().key]; ok && p.peek().kind == symbolToken {
			op = joined
			p.next()
		}
		return p.operation(start, op, x, p.sum())
	}
	negated := p.accept("NOT")
	switch {
	case !negated && p.accept("IS"):
		negated = p.accept("NOT")
		p.expect("NULL")
		x = p.operation(start, IsNull, x)
	case p.accept("BETWEEN"):
		low := p.sum()
		p.expect("AND")
		x = p.operation(start, Between, x, low, p.sum())
	case p.accept("IN"):
		p.expect("(")
		args := append([]Expr{x}, list(p, p.expr)...)
		p.expect(")")
		x = p.operation(start, In, args...)
	case p.accept("LIKE"):
		args := []Expr{x, p.sum()}
		if p.accept("ESCAPE") {
			args = append(args, p.sum())
		}
		x = p.operation(start, Like, args...)
	case negated:
		panic(p.expected("BETWEEN, IN or LIKE"))
	}
	if negated {
		return p.operation(start, Not, x)
	}
	return x
}

func (p *parser) sum() Expr {
	return p.binary(sumOps, func() Expr { return p.binary(productOps, p.unary) })
}

func (p *parser) binary(ops map[string]Op, operand func() Expr) Expr {
	defer p.restore(p.nesting)
	start := p.peek().Pos
	x := operand()
	for ops[p.peek().key] != "" {
		p.descend()
		op := ops[p.next().key]
		x = p.operation(start, op, x, operand())
	}
	return x
}

func (p *parser) unary() Expr {
	if !p.is("-") && !p.is("+") && !p.is("~") {
		return p.postfix()
	}
	defer p.restore(p.nesting)
	p.descend()
	sign := p.next()
	switch {
	case sign.key == "+":
		return p.unary()
	case sign.key == "-" && p.peek().kind == numberToken:
		// One literal, because the least bigint has no positive twin.
		number := p.next()
		return &Literal{Pos: p.since(sign.Pos), Kind: Number, Text: "-" + number.text}
	}
	return p.operation(sign.Pos, Op(sign.key), p.unary())
}

func (p *parser) postfix() Expr {
	defer p.restore(p.nesting)
	start := p.peek().Pos
	x := p.primary()
	for p.accept(".") {
		p.descend()
		if p.accept("*") {
			return &Star{Pos: p.since(start), X: x}
		}
		if kind := p.peek().kind; kind != wordToken && kind != quotedToken {
			panic(p.expected("the name of a field"))
		}
		name := p.ident()
		if prefix, ok := x.(*Name); ok && p.atArguments() {
			x = p.call(start, prefix.Ident, name)
		} else {
			x = &Field{Pos: p.since(start), X: x, Name: name}
		}
	}
	return x
}

// atArguments tells a call from a name that a statement in parentheses follows.
func (p *parser) atArguments() bool { return p.is("(") && !p.is("(", "SELECT") }

func (p *parser) primary() Expr {
	t := p.peek()
	if kind, ok := constants[t.key]; ok {
		return &Literal{Pos: p.next().Pos, Kind: kind}
	}
	switch {
	case t.kind == numberToken:
		return &Literal{Pos: p.next().Pos, Kind: Number, Text: t.text}
	case t.kind == stringToken:
		return &Literal{Pos: p.next().Pos, Kind: String, Text: t.text}
	case p.accept("*"):
		return &Star{Pos: t.Pos}
	case p.is("EXISTS", "("):
		p.refuse("EXISTS", "use a JOIN; for NOT EXISTS, a LEFT JOIN and IS NULL")
	case p.is("SELECT") && p.tokens[p.at-1].key == "(":
		p.refuse("a subquery in an expression", "name it in WITH, and JOIN it")
	case p.accept("("):
		x := p.expr()
		p.expect(")")
		return x
	case p.accept("CASE"):
		return p.caseExpr(t.Pos)
	case p.accept("CAST", "(") || p.accept("TRY_CAST", "("):
		cast := &Cast{X: p.expr(), Try: t.key == "TRY_CAST"}
		p.expect("AS")
		cast.Type = p.typeName()
		p.expect(")")
		cast.Pos = p.since(t.Pos)
		return cast
	case p.is("LEFT", "(") || p.is("RIGHT", "("):
		return p.call(t.Pos, Ident{}, p.ident())
	}
	name := p.name("an expression")
	if p.atArguments() {
		return p.call(t.Pos, Ident{}, name)
	}
	return &Name{name}
}

func (p *parser) caseExpr(start diag.Pos) Expr {
	c := &Case{}
	if !p.is("WHEN") {
		c.Subject = p.expr()
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		c.Whens = append(c.Whens, p.expr())
		p.expect("THEN")
		c.Then = append(c.Then, p.expr())
	}
	if p.accept("ELSE") {
		c.Else = p.expr()
	}
	p.expect("END")
	c.Pos = p.since(start)
	return c
}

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

// atOver tells the OVER of a call from that of TIMESTAMP BY f(x) OVER (key).
func (p *parser) atOver() bool {
	first := p.ahead(2).key
	return p.is("OVER", "(") && (first == ")" || first == "WHEN" || first == "LIMIT" || p.ahead(3).key == "BY")
}

func (p *parser) over() *Over {
	o := &Over{Pos: p.peek().Pos}
	p.expect("OVER", "(")
	for !p.accept(")") {
		switch {
		case o.PartitionBy == nil && p.accept("PARTITION", "BY"):
			o.PartitionBy = p.keys()
		case o.OrderBy == nil && p.accept("ORDER", "BY"):
			o.OrderBy = list(p, func() Order {
				return Order{Expr: p.expr(), Descending: !p.accept("ASC") && p.accept("DESC")}
			})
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

func (p *parser) limit() *Call {
	p.expect("LIMIT")
	if !p.is("DURATION") {
		panic(p.expected("DURATION"))
	}
	name := p.ident()
	return p.call(name.Pos, Ident{}, name)
}
