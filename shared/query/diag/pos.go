package diag

import (
	"fmt"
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
			start += offsetOfColumn(strings.TrimRight(text, "\r\n"), column)
			break
		}
		start += len(text)
	}
	return Pos{s, start, min(start+width, len(s.Text))}
}

// offsetOfColumn returns the byte offset of a column, or the line's length if it is shorter.
func offsetOfColumn(line string, column int) int {
	for offset := range line {
		column--
		if column <= 0 {
			return offset
		}
	}
	return len(line)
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
	line = strings.Count(before, "\n") + 1
	column = utf8.RuneCountInString(lastLine(before)) + 1
	return line, column
}

// lastLine leaves out a byte order mark, which takes no column.
func lastLine(text string) string {
	start := strings.LastIndexByte(text, '\n') + 1
	return strings.TrimPrefix(text[start:], "\uFEFF")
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
	const mostBytes = 16 * excerptWidth // enough to fill the line, even after indentation is dropped
	text := p.Source.Text[p.Start:min(p.End, p.Start+mostBytes)]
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
	marked := after[:min(p.End-p.Start, len(after))]

	line := strings.ReplaceAll(before+after, "\t", " ")
	indent := strings.Repeat(" ", utf8.RuneCountInString(before))
	carets := strings.Repeat("^", max(utf8.RuneCountInString(marked), 1))
	return "  " + line + "\n  " + indent + carets
}
