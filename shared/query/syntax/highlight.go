package syntax

import (
	"maps"
	"slices"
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
	tokens, at := lex(&diag.Source{Text: text}), 0
	for i, t := range tokens {
		if t.kind == endToken {
			t.Start, t.End = len(text), len(text)
		}
		if strings.ContainsAny(text[at:t.Start], "-/") {
			runs = append(runs, Run{at, t.Start, ClassComment})
		}
		at = t.End
		class := map[tokenKind]Class{quotedToken: ClassName, stringToken: ClassString, numberToken: ClassNumber}[t.kind]
		if t.kind == wordToken {
			next := tokens[i+1].key
			switch follower, starts := clauseStarts[t.key]; {
			case reserved[t.key] && (next != "(" || t.key != "LEFT" && t.key != "RIGHT"), starts && next == follower, t.key == "APPLY":
				class = ClassKeyword
			case next == "(":
				class = ClassCall
			}
		}
		if class != "" {
			runs = append(runs, Run{t.Start, t.End, class})
		}
	}
	return runs
}

// Keywords lists the words of the grammar, for completion.
func Keywords() []string {
	words := append(slices.Collect(maps.Keys(reserved)), "APPLY")
	for word, follower := range clauseStarts {
		words = append(words, strings.TrimSuffix(word+" "+follower, " ("))
	}
	slices.Sort(words)
	return words
}
