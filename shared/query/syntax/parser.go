package syntax

import (
	"strings"

	"sluice/shared/query/diag"
)

// The limits of a script. They keep every later pass quick and its stack small.
const (
	MaxBytes   = 512 << 10
	MaxNesting = 500
)

// reserved words cannot be bare names, except after a dot or AS.
var reserved = setOf(`SELECT FROM WHERE HAVING INTO UNION EXCEPT INTERSECT JOIN INNER LEFT RIGHT FULL CROSS OUTER ON
	AND OR NOT IN IS LIKE BETWEEN CASE WHEN THEN ELSE END AS WITH CREATE NULL OVER BY DISTINCT`)

// clauseStarts are the words that are keywords only before a certain token.
var clauseStarts = map[string]string{
	"GROUP": "BY", "ORDER": "BY", "TIMESTAMP": "BY", "PARTITION": "BY",
	"LIMIT": "DURATION", "AFTER": "MATCH", "MATCH_RECOGNIZE": "(", "PATTERN": "(",
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

type parser struct {
	tokens  []token
	at      int
	nesting int
	errors  diag.List
}

// Parse returns the statements and steps that parse, and an error for each that
// does not.
func Parse(source *diag.Source) (*Script, diag.List) {
	script := &Script{}
	if len(source.Text) > MaxBytes {
		return script, diag.List{diag.Errorf(diag.Pos{Source: source}, "the query is longer than %d KB", MaxBytes>>10)}
	}
	p := &parser{tokens: lex(source)}
	for p.peek().kind != endToken && len(p.errors) < diag.MaxErrors {
		start := p.at
		if !p.try(func() { p.statement(script) }) {
			p.skipStatement(start)
		}
	}
	if len(script.Queries) == 0 && len(p.errors) == 0 {
		p.errors.Addf(p.peek().Pos, "the query has no SELECT that writes to an output").
			Hint("the simplest query is SELECT * INTO output FROM input")
	}
	return script, p.errors
}

// try runs parse, and records the error at which it gave up, if any. Giving up
// is a panic with a *diag.Error, which never leaves this package.
func (p *parser) try(parse func()) (ok bool) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *diag.Error:
			p.errors.Add(failure)
			p.nesting = 0
		default:
			panic(failure)
		}
	}()
	parse()
	return true
}

// skipStatement moves to the next statement after the one that began at start.
func (p *parser) skipStatement(start int) {
	for p.at = max(p.at, start+1); p.peek().kind != endToken; p.at++ {
		previous := p.tokens[p.at-1].key
		continues := previous == "UNION" || previous == "ALL" || previous == "("
		if p.peek().depth == 0 && (p.is("SELECT") && !continues || p.is("WITH") || p.is("CREATE")) {
			return
		}
	}
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.at+n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek()
	p.at = min(p.at+1, len(p.tokens)-1)
	return t
}

// since returns the range from start to the last token taken.
func (p *parser) since(start diag.Pos) diag.Pos { return start.To(p.tokens[p.at-1].Pos) }

// is reports whether these keywords or symbols come next.
func (p *parser) is(keys ...string) bool {
	for i, key := range keys {
		if p.ahead(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) accept(keys ...string) bool {
	found := p.is(keys...)
	if found {
		p.at += len(keys)
	}
	return found
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			panic(p.expected(key))
		}
	}
}

var clauseWords = strings.Fields("SELECT FROM WHERE GROUP HAVING INTO UNION JOIN TIMESTAMP PARTITION CROSS APPLY WITH")

func (p *parser) expected(what string) *diag.Error {
	t := p.peek()
	switch t.kind {
	case badToken:
		return diag.Errorf(t.Pos, "%s", t.text)
	case endToken:
		return diag.Errorf(t.Pos, "expected %s, found the end of the query", what)
	}
	err := diag.Errorf(t.Pos, "expected %s, found %s", what, t.Excerpt())
	previous := p.tokens[max(p.at-1, 0)]
	switch {
	case t.key == "==":
		return err.Hint("compare with a single =")
	case t.key == "&&" || t.key == "||":
		return err.Hint("write AND or OR; to join strings, write + or CONCAT")
	case t.key == "-" && previous.End == t.Start:
		return err.Hint("write a name that has a hyphen in [brackets]")
	case t.quote == '[' && previous.End == t.Start:
		return err.Hint("read an element of an array with GetArrayElement(array, index)")
	case previous.key == "," && reserved[t.key]:
		return err.Hint("remove the comma before it, or write [%s] if it is a name", t.text)
	}
	// A misspelt keyword is often taken for an alias, so the slip is one token back.
	for _, suspect := range []token{t, previous} {
		if nearest := diag.Nearest(suspect.key, clauseWords); len(suspect.key) > 3 && nearest != "" && nearest != suspect.key && !reserved[suspect.key] {
			return err.Hint("is %s a slip for %s?", suspect.text, nearest)
		}
	}
	return err
}

func (p *parser) refuse(construct, hint string) {
	panic(diag.Errorf(p.peek().Pos, "%s is not supported", construct).Hint("%s", hint))
}

// descend counts one more level of the tree. The caller restores p.nesting.
func (p *parser) descend() {
	p.nesting++
	if p.nesting > MaxNesting {
		panic(diag.Errorf(p.peek().Pos, "the query nests deeper than %d levels", MaxNesting))
	}
}

func (p *parser) restore(nesting int) { p.nesting = nesting }

// atName reports whether a name, and not a keyword, comes next.
func (p *parser) atName() bool {
	t := p.peek()
	follower, starts := clauseStarts[t.key]
	return t.kind == quotedToken || t.kind == wordToken && !reserved[t.key] && (!starts || p.ahead(1).key != follower)
}

func (p *parser) name(what string) Ident {
	if !p.atName() {
		panic(p.expected(what))
	}
	return p.ident()
}

func (p *parser) ident() Ident {
	t := p.next()
	if t.text == "" {
		panic(diag.Errorf(t.Pos, "a name cannot be empty"))
	}
	return Ident{Pos: t.Pos, Name: t.text, Quote: t.quote}
}

// alias reads an optional alias, with or without AS.
func (p *parser) alias() Ident {
	if p.accept("AS") {
		if t := p.peek(); t.kind == stringToken || t.kind == wordToken && !p.is("FROM") && !p.is("INTO") {
			return p.ident()
		}
		return p.name("a name after AS")
	}
	if p.atName() || p.peek().kind == stringToken {
		return p.ident()
	}
	return Ident{}
}

// list reads one or more of something, separated by commas.
func list[T any](p *parser, one func() T) []T {
	all := []T{one()}
	for p.accept(",") {
		all = append(all, one())
	}
	return all
}
