// Package syntax turns the text of a query into a tree, with positions.
//
// It knows the grammar and nothing of types or functions: a window, for one, is
// an ordinary call here. The parser is recursive descent, with a method for each
// rule of the grammar. Start at [Parse].
package syntax

import (
	"slices"

	"sluice/shared/query/diag"
)

// The limits of a script. They keep every later pass quick and its stack small.
const (
	MaxBytes   = 512 << 10
	MaxNesting = 500
)

type parser struct {
	tokens  []token
	at      int // the index of the next token
	nesting int // how deep in the tree the parser is
	errors  diag.List
}

// Parse returns the statements and steps that parse, and an error for each that
// does not.
func Parse(source *diag.Source) (*Script, diag.List) {
	script := &Script{}
	if len(source.Text) > MaxBytes {
		tooLong := diag.Errorf(diag.Pos{Source: source}, "the query is longer than %d KB", MaxBytes>>10)
		return script, diag.List{tooLong}
	}
	p := &parser{tokens: lex(source)}
	for !p.atEnd() && len(p.errors) < diag.MaxErrors {
		start := p.at
		parsed := p.try(func() { p.statement(script) })
		if !parsed {
			p.skipStatement(start)
		}
	}
	if len(script.Queries) == 0 && len(p.errors) == 0 {
		p.errors.Addf(p.peek().Pos, "the query has no SELECT that writes to an output").
			Hint("the simplest query is SELECT * INTO output FROM input")
	}
	return script, p.errors
}

func (p *parser) atEnd() bool { return p.peek().kind == endToken }

// peek returns the next token, and does not take it.
func (p *parser) peek() token { return p.ahead(0) }

// ahead returns the token that is n after the next one, or else the end.
func (p *parser) ahead(n int) token { return p.tokens[min(p.at+n, len(p.tokens)-1)] }

// next takes a token. It never moves past the end.
func (p *parser) next() token {
	t := p.peek()
	p.at = min(p.at+1, len(p.tokens)-1)
	return t
}

// since returns the range from start to the last token taken.
func (p *parser) since(start diag.Pos) diag.Pos { return start.To(p.tokens[p.at-1].Pos) }

// is reports whether these keywords or symbols come next, in this order.
func (p *parser) is(keys ...string) bool {
	for i, key := range keys {
		if p.ahead(i).key != key {
			return false
		}
	}
	return true
}

// isAny reports whether one of these keywords or symbols comes next.
func (p *parser) isAny(keys ...string) bool { return slices.Contains(keys, p.peek().key) }

// accept takes these keywords or symbols if they all come next.
func (p *parser) accept(keys ...string) bool {
	found := p.is(keys...)
	if found {
		p.at += len(keys)
	}
	return found
}

// expect takes these keywords or symbols, or gives up.
func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			panic(p.expected(key))
		}
	}
}

// descend counts one more level of the tree. The caller defers restoreNesting.
func (p *parser) descend() {
	p.nesting++
	if p.nesting > MaxNesting {
		panic(diag.Errorf(p.peek().Pos, "the query nests deeper than %d levels", MaxNesting))
	}
}

func (p *parser) restoreNesting(nesting int) { p.nesting = nesting }

// atName reports whether a name, and not a keyword, comes next.
func (p *parser) atName() bool {
	t := p.peek()
	if t.kind != wordToken {
		return t.kind == quotedToken
	}
	return !reserved[t.key] && !startsClause(t, p.ahead(1))
}

// atAlias reports whether something that can be an alias without AS comes next.
func (p *parser) atAlias() bool { return p.atName() || p.peek().kind == stringToken }

// name reads a name that is not a keyword. The error says that what was expected.
func (p *parser) name(what string) Ident {
	if !p.atName() {
		panic(p.expected(what))
	}
	return p.ident()
}

// ident takes the next token as a name, whatever it is.
func (p *parser) ident() Ident {
	t := p.next()
	if t.text == "" {
		panic(diag.Errorf(t.Pos, "a name cannot be empty"))
	}
	return Ident{Pos: t.Pos, Name: t.text, Quote: t.quote}
}

// alias reads an optional alias, with or without AS.
func (p *parser) alias() Ident {
	if !p.accept("AS") {
		if p.atAlias() {
			return p.ident()
		}
		return Ident{}
	}
	// After AS even a reserved word is a name, unless it shows that the name was left out.
	isWord := p.peek().kind == wordToken && !p.isAny("FROM", "INTO")
	if isWord || p.atAlias() {
		return p.ident()
	}
	panic(p.expected("a name after AS"))
}

// list reads one or more of something, separated by commas.
func list[T any](p *parser, one func() T) []T {
	all := []T{one()}
	for p.accept(",") {
		all = append(all, one())
	}
	return all
}
