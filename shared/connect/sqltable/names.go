package sqltable

import (
	"regexp"
	"strings"
)

var namePart = regexp.MustCompile(`\[((?:[^\]]|\]\])+)\]|"((?:[^"]|"")+)"|([^.]+)`)

// splitName returns the parts of schema.table, each of which may be quoted.
func splitName(name string) (parts []string) {
	for _, match := range namePart.FindAllStringSubmatch(name, -1) {
		parts = append(parts, strings.ReplaceAll(match[1], "]]", "]")+strings.ReplaceAll(match[2], `""`, `"`)+match[3])
	}
	return parts
}

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// quoteName quotes each part of schema.table.
func quoteName(name string, quote func(string) string) string {
	parts := splitName(name)
	for i := range parts {
		parts[i] = quote(parts[i])
	}
	return strings.Join(parts, ".")
}
