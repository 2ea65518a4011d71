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

// expr reads an expression. Its rules follow, from the loosest binding to the
// tightest: OR, AND, NOT, predicates, sums, products, signs, fields, primaries.
func (p *parser) expr() Expr {
	defer p.restoreNesting(p.nesting)
	p.descend()
	return p.logical(Or, p.conjunction)
}

func (p *parser) conjunction() Expr { return p.logical(And, p.negation) }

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
	defer p.restoreNesting(p.nesting)
	p.descend()
	return p.operation(start, Not, p.negation())
}

// predicate reads a sum, and the comparison, IS NULL, BETWEEN, IN or LIKE after it, if any.
func (p *parser) predicate() Expr {
	start := p.peek().Pos
	x := p.sum()
	if comparisons[p.peek().key] != "" {
		op := p.comparison()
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
		high := p.sum()
		x = p.operation(start, Between, x, low, high)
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

// comparison reads a comparison operator. T-SQL allows a space inside <=, >= and <>.
func (p *parser) comparison() Op {
	op := comparisons[p.next().key]
	joined := comparisons[string(op)+p.peek().key]
	if joined == "" || p.peek().kind != symbolToken {
		return op
	}
	p.next()
	return joined
}

func (p *parser) sum() Expr { return p.binary(sumOps, p.product) }

func (p *parser) product() Expr { return p.binary(productOps, p.unary) }

// binary reads operands that are joined by operators of one rank, from left to right.
func (p *parser) binary(ops map[string]Op, operand func() Expr) Expr {
	defer p.restoreNesting(p.nesting)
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
	if !p.isAny("-", "+", "~") {
		return p.postfix()
	}
	defer p.restoreNesting(p.nesting)
	p.descend()
	sign := p.next()
	switch {
	case sign.key == "+":
		return p.unary()
	case sign.key == "-" && p.peek().kind == numberToken:
		// The sign is part of the literal, because the least bigint overflows without it.
		number := p.next()
		return &Literal{Pos: p.since(sign.Pos), Kind: Number, Text: "-" + number.text}
	}
	return p.operation(sign.Pos, Op(sign.key), p.unary())
}

// postfix reads a primary and what follows it after dots: fields, a star, or a call such as udf.f(x).
func (p *parser) postfix() Expr {
	defer p.restoreNesting(p.nesting)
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
		return p.cast(t)
	case p.is("LEFT", "(") || p.is("RIGHT", "("): // functions, although their names are reserved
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
	for {
		c.Whens = append(c.Whens, p.expr())
		p.expect("THEN")
		c.Thens = append(c.Thens, p.expr())
		if !p.accept("WHEN") {
			break
		}
	}
	if p.accept("ELSE") {
		c.Else = p.expr()
	}
	p.expect("END")
	c.Pos = p.since(start)
	return c
}

// cast reads what follows the opening parenthesis of CAST or TRY_CAST.
func (p *parser) cast(keyword token) Expr {
	cast := &Cast{X: p.expr(), Try: keyword.key == "TRY_CAST"}
	p.expect("AS")
	cast.Type = p.typeName()
	p.expect(")")
	cast.Pos = p.since(keyword.Pos)
	return cast
}
