// Package table prints rows in columns, for a person at a terminal.
package table

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"sluice/shared/query/value"
)

// Write prints records under the names of their fields, with each cell cut to
// maxCell characters.
func Write(out io.Writer, rows []value.Value, maxCell int) error {
	names := Columns(rows)
	if len(names) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(cell func(name string) string) {
		cells := make([]string, len(names))
		for i, name := range names {
			cells[i] = Cell(cell(name), maxCell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	line(func(name string) string { return name })
	for _, row := range rows {
		line(func(name string) string {
			if field := row.Field(name); !field.IsNull() {
				return string(field.AppendText(nil))
			}
			return "NULL"
		})
	}
	return w.Flush()
}

// Cell puts text on one line of at most width characters. Control characters
// become spaces, so an event cannot drive the terminal.
func Cell(text string, width int) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return string(runes)
}

// Columns lists the fields of records, in the order first seen.
func Columns(rows []value.Value) (names []string) {
	seen := map[string]bool{}
	for _, row := range rows {
		for name := range row.Fields() {
			if !seen[name.Text()] {
				seen[name.Text()], names = true, append(names, name.Text())
			}
		}
	}
	return names
}
