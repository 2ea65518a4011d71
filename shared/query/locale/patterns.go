package locale

import (
	"bufio"
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
)

//go:generate node generate.js

// cldr has a line of all the locales' names, and then one for each set of locales: their names, a tab,
// and their patterns as JSON. The data is Unicode's, under the terms in cldr.LICENSE.
//
//go:embed cldr.txt.gz
var cldr []byte

// patterns is all that is known of a locale.
type patterns struct {
	Calendar string
	Digits   [10]string

	// In a pattern of a date or a time, {3} stands for the field that Spellings[3] writes.
	Spellings []spelling
	Patterns  map[string]string // by [DateOptions.key]
	Joins     map[string]string // by the key of a date: its pattern with {time} where a time goes

	Layouts []numberLayout
	Styles  map[string]numberStyle // by the name of a style, or the code of a currency that has its own
}

// A spelling is one way to write a field of a date, such as a month's short name.
type spelling struct {
	Field string
	Texts []string // for each of the field's values in order; of a year, only how 2033 is written
}

type numberStyle struct {
	Layout int    // an index in Layouts
	Symbol string // of a currency, unless that is its code
}

// A numberLayout has patterns in which # stands for the number and ¤ for a currency's symbol.
type numberLayout struct {
	Positive, Negative, NaN    string
	Infinity, NegativeInfinity string

	Decimal, Group         string
	LastGroup, OtherGroups int // their numbers of digits
	GroupsFrom             int // the fewest digits that are grouped by default
	Places                 int // the most fraction digits, by default
}

// readPatterns returns nil for a locale that CLDR lacks.
func readPatterns(name string) (*patterns, error) {
	text, err := gzip.NewReader(bytes.NewReader(cldr))
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 1<<20)
	isAmong := func(names []byte) bool { return slices.Contains(strings.Fields(string(names)), name) }
	if !lines.Scan() || !isAmong(lines.Bytes()) {
		return nil, lines.Err()
	}
	for lines.Scan() {
		names, data, _ := bytes.Cut(lines.Bytes(), []byte("\t"))
		if isAmong(names) {
			p := new(patterns)
			return p, json.Unmarshal(data, p)
		}
	}
	return nil, lines.Err()
}

// inOwnDigits replaces the ASCII digits of a text with the locale's.
func (p *patterns) inOwnDigits(text string) string {
	var own strings.Builder
	for _, digit := range text {
		own.WriteString(p.Digits[digit-'0'])
	}
	return own.String()
}
