package sqltable

import (
	"regexp"
	"strings"
)

// namePart matches one part of a name: in brackets, in double quotes, or bare.
var namePart = regexp.MustCompile(`\[((?:[^\]]|\]\])+)\]|"((?:[^"]|"")+)"|([^.]+)`)

// splitName returns the parts of schema.table, without their quotes.
func splitName(name string) []string {
	var parts []string
	for _, match := range namePart.FindAllStringSubmatch(name, -1) {
		bracketed := strings.ReplaceAll(match[1], "]]", "]")
		quoted := strings.ReplaceAll(match[2], `""`, `"`)
		bare := match[3]
		parts = append(parts, bracketed+quoted+bare) // two of the three are empty
	}
	return parts
}

// quoteName quotes each part of schema.table.
func quoteName(name string, quote func(string) string) string {
	parts := splitName(name)
	for i := range parts {
		parts[i] = quote(parts[i])
	}
	return strings.Join(parts, ".")
}

func bracket(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
