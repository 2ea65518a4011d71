// Package diag describes a mistake in a file: where it is, what is wrong, and
// what to try. Start at [Errorf].
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Source is a named text that positions point into.
type Source struct {
	Name string
	Text string
}

// At returns the position of width bytes at a line and column, both counted
// from 1. It suits parsers that do not report offsets.
func (s *Source) At(line, column, width int) Pos {
	start := 0
	for text := range strings.Lines(s.Text) {
		line--
		if line <= 0 {
			text = strings.TrimRight(text, "\r\n")
			rest := text
			for ; column > 1 && rest != ""; column-- {
				_, size := utf8.DecodeRuneInString(rest)
				rest = rest[size:]
			}
			start += len(text) - len(rest)
			break
		}
		start += len(text)
	}
	return Pos{s, start, min(start+width, len(s.Text))}
}

// A Pos is a range of bytes in a source. Its zero is no position.
type Pos struct {
	Source     *Source
	Start, End int
}

// Span returns p. Nodes of a tree embed a Pos, and so all have this method.
func (p Pos) Span() Pos { return p }

// To returns the range from the start of p to the end of last.
func (p Pos) To(last Pos) Pos { return Pos{p.Source, p.Start, last.End} }

// LineColumn counts both from 1, and columns in characters.
func (p Pos) LineColumn() (line, column int) {
	if p.Source == nil {
		return 0, 0
	}
	before := p.Source.Text[:p.Start]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(lastLine(before)) + 1
}

func lastLine(text string) string {
	return strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "\uFEFF")
}

// Place returns "file:line:column".
func (p Pos) Place() string {
	if p.Source == nil {
		return ""
	}
	line, column := p.LineColumn()
	return fmt.Sprintf("%s:%d:%d", p.Source.Name, line, column)
}

// excerptWidth keeps a very long line from flooding the terminal.
const excerptWidth = 100

// Excerpt returns the text of the range on one line, shortened if it is long.
func (p Pos) Excerpt() string {
	if p.Source == nil {
		return ""
	}
	text := p.Source.Text[p.Start:min(p.End, p.Start+16*excerptWidth)]
	return shorten(strings.Join(strings.Fields(text), " "))
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > excerptWidth {
		return string(runes[:excerptWidth]) + "..."
	}
	return text
}

// underline returns the line that holds p, and carets below the range.
func (p Pos) underline() string {
	before := strings.TrimLeft(lastLine(p.Source.Text[:p.Start]), " \t")
	if runes := []rune(before); len(runes) > excerptWidth {
		before = "..." + string(runes[len(runes)-excerptWidth/2:])
	}
	after, _, _ := strings.Cut(p.Source.Text[p.Start:], "\n")
	after = shorten(strings.TrimRight(after, " \t\r"))
	width := utf8.RuneCountInString(after[:min(p.End-p.Start, len(after))])
	return fmt.Sprintf("  %s\n  %s%s", strings.ReplaceAll(before+after, "\t", " "),
		strings.Repeat(" ", utf8.RuneCountInString(before)), strings.Repeat("^", max(width, 1)))
}

// An Error is a mistake, or a warning, at a position.
type Error struct {
	Pos     Pos
	Message string
	Advice  string
}

// Errorf returns an error at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// Hint adds what to try, and returns e.
func (e *Error) Hint(format string, args ...any) *Error {
	e.Advice = fmt.Sprintf(format, args...)
	return e
}

// Suggest hints at the known name that is nearest to name, if one is near.
func (e *Error) Suggest(name string, known []string) *Error {
	if nearest := Nearest(name, known); nearest != "" {
		e.Hint("did you mean %s?", nearest)
	}
	return e
}

func (e *Error) Error() string {
	text := e.Message
	if e.Pos.Source != nil {
		text = e.Pos.Place() + ": " + text + "\n" + e.Pos.underline()
	}
	if e.Advice != "" {
		text += "\n  hint: " + e.Advice
	}
	return text
}

// A List holds all the errors of one run.
type List []*Error

// MaxErrors is where a List stops growing: later errors tend to be echoes.
const MaxErrors = 100

// Add appends e unless the list holds it already.
func (l *List) Add(e *Error) {
	same := func(other *Error) bool { return other.Pos == e.Pos && other.Message == e.Message }
	if len(*l) < MaxErrors && !slices.ContainsFunc(*l, same) {
		*l = append(*l, e)
	}
}

// Addf adds an error at pos, and returns it so that it can be given a hint.
func (l *List) Addf(pos Pos, format string, args ...any) *Error {
	e := Errorf(pos, format, args...)
	l.Add(e)
	return e
}

// Err returns the list in the order of the text, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	slices.SortStableFunc(l, func(a, b *Error) int { return cmp.Compare(a.Pos.Start, b.Pos.Start) })
	return l
}

func (l List) Error() string {
	texts := make([]string, len(l))
	for i, e := range l {
		texts[i] = e.Error()
	}
	return strings.Join(texts, "\n")
}

// Unwrap lets errors.As find an [Error].
func (l List) Unwrap() []error {
	errs := make([]error, len(l))
	for i, e := range l {
		errs[i] = e
	}
	return errs
}
