package syntax

import (
	"strings"

	"sluice/shared/query/diag"
)

// A Class is what a run of text is, for an editor.
type Class string

// The classes. White space and symbols have none.
const (
	ClassKeyword Class = "keyword"
	ClassCall    Class = "call"
	ClassName    Class = "name"
	ClassString  Class = "string"
	ClassNumber  Class = "number"
	ClassComment Class = "comment"
)

// A Run is a range of bytes of one class.
type Run struct {
	Start, End int
	Class      Class
}

// Highlight classifies any text, right or wrong, in order.
func Highlight(text string) []Run {
	var runs []Run
	tokens := lex(&diag.Source{Text: text})
	gapStart := 0
	for i, t := range tokens {
		if t.kind == endToken {
			t.Start, t.End = len(text), len(text)
		}
		// Only white space and comments lie between two tokens.
		hasComment := strings.ContainsAny(text[gapStart:t.Start], "-/")
		if hasComment {
			runs = append(runs, Run{gapStart, t.Start, ClassComment})
		}
		gapStart = t.End

		next := tokens[min(i+1, len(tokens)-1)]
		if class := classOf(t, next); class != "" {
			runs = append(runs, Run{t.Start, t.End, class})
		}
	}
	return runs
}

func classOf(t, next token) Class {
	switch t.kind {
	case quotedToken:
		return ClassName
	case stringToken:
		return ClassString
	case numberToken:
		return ClassNumber
	case wordToken:
		return classOfWord(t, next)
	}
	return ""
}

func classOfWord(word, next token) Class {
	isCall := next.key == "("
	switch {
	case isCall && (word.key == "LEFT" || word.key == "RIGHT"): // the functions, and not the joins
		return ClassCall
	case reserved[word.key] || startsClause(word, next) || word.key == "APPLY":
		return ClassKeyword
	case isCall:
		return ClassCall
	}
	return ""
}
