package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"sluice/shared/query/diag"
)

type tokenKind int

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	symbolToken
	badToken // not a token at all; its text says what is wrong
)

type token struct {
	diag.Pos
	kind  tokenKind
	text  string // without quotes
	key   string // a word in upper case, or a symbol; else empty
	quote byte   // the opening quote or bracket, if any
	depth int    // how many parentheses are open around it
}

var (
	numberSyntax = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
	symbols      = strings.Fields("<> <= >= != !< !> == && || ( ) , . ; * + - / % & | ^ ~ = < > { } ?")
)

// lex returns the tokens of the source, the last of which is the end.
func lex(source *diag.Source) []token {
	var tokens []token
	var previous token
	depth := 0
	for {
		start := previous.End + blankLength(source.Text[previous.End:])
		afterOperand := start == previous.End && previous.endsOperand()
		t, size := scan(source.Text[start:], afterOperand)
		t.Pos = diag.Pos{Source: source, Start: start, End: start + size}
		if t.key == ")" && depth > 0 {
			depth--
		}
		t.depth = depth
		if t.key == "(" {
			depth++
		}
		if t.kind == endToken {
			// An error at the end points just past the last token, and not at trailing blanks.
			t.Start, t.End = previous.End, previous.End
			return append(tokens, t)
		}
		tokens = append(tokens, t)
		previous = t
	}
}

func (t token) endsOperand() bool {
	isBareName := t.kind == wordToken && !reserved[t.key]
	return isBareName || t.kind == quotedToken || t.key == ")"
}

// isBlank includes the zero-width spaces of text that was pasted from a web page.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// blankLength measures the white space and comments at the start of text.
func blankLength(text string) int {
	rest := text
	for {
		rest = strings.TrimLeftFunc(rest, isBlank)
		switch {
		case strings.HasPrefix(rest, "--"):
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			rest = rest[commentLength(rest):]
		default:
			return len(text) - len(rest)
		}
	}
}

// commentLength measures a block comment. Comments nest, as in T-SQL, unless
// that would leave this one open.
func commentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text) && depth <= MaxNesting; i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return strings.Index(text[2:], "*/") + len("/**/")
}

// scan returns the token at the start of text, and its length. Straight after an
// operand, a dot leads to a field and does not start a number.
func scan(text string, afterOperand bool) (token, int) {
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case text == "":
		return token{}, 0
	case strings.HasPrefix(text, "/*"):
		return token{kind: badToken, text: "this comment is never closed with */"}, len(text)
	case first == '\'':
		return scanQuoted(text, stringToken, '\'')
	case first == '"':
		return scanQuoted(text, quotedToken, '"')
	case first == '[':
		return scanQuoted(text, quotedToken, ']')
	case strings.HasPrefix(text, "N'"):
		t, size := scanQuoted(text[1:], stringToken, '\'')
		return t, size + 1
	case unicode.IsLetter(first) || strings.ContainsRune("_@#$", first):
		word := leadingWord(text)
		return token{kind: wordToken, text: word, key: strings.ToUpper(word)}, len(word)
	case strings.ContainsRune("‘’“”`", first):
		message := fmt.Sprintf("%c is not a quote here: write 'text' or [name]", first)
		return token{kind: badToken, text: message}, size
	case unicode.IsDigit(first) || (first == '.' && !afterOperand):
		if number := numberSyntax.FindString(text); number != "" {
			return scanNumber(text, number)
		}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return token{kind: symbolToken, text: symbol, key: symbol}, len(symbol)
		}
	}
	return token{kind: badToken, text: fmt.Sprintf("unexpected character %q", first)}, size
}

// scanNumber refuses 0x1F and 5min, which would read as a number and an alias.
func scanNumber(text, number string) (token, int) {
	suffix := leadingWord(text[len(number):])
	if suffix != "" && !reserved[strings.ToUpper(suffix)] {
		message := fmt.Sprintf("%s%s is not a number; if it is a name, write it in [brackets]", number, suffix)
		return token{kind: badToken, text: message}, len(number) + len(suffix)
	}
	return token{kind: numberToken, text: number}, len(number)
}

// leadingWord returns the characters at the start of text that can be part of a word.
func leadingWord(text string) string {
	rest := strings.TrimLeftFunc(text, isWordPart)
	return text[:len(text)-len(rest)]
}

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("_@#$", r)
}

// scanQuoted reads up to the closing character, which is doubled to stand for itself.
func scanQuoted(text string, kind tokenKind, closing byte) (token, int) {
	var content []byte
	for i := 1; i < len(text); i++ {
		if text[i] == closing {
			i++
			if i == len(text) || text[i] != closing {
				return token{kind: kind, text: string(content), quote: text[0]}, i
			}
		}
		content = append(content, text[i])
	}
	return token{kind: badToken, text: fmt.Sprintf("this %c is never closed", text[0])}, len(text)
}
