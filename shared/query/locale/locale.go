// Package locale knows how a locale writes numbers and dates, from the data of Unicode's CLDR.
//
// It gives the notation in which a job reads text, and writes numbers and dates as JavaScript's
// Intl does, by the patterns that ICU chooses. Whatever it has no pattern for is an error, and never
// a fallback to English. Its data, time zones included, is in the binary. Start at [Notation] and [Find].
package locale

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/language"

	"sluice/shared/query/value"
)

// A Locale does not change, so goroutines can share it.
type Locale struct {
	Tag  language.Tag
	cldr *patterns
}

var found sync.Map // by tag; CLDR's locales bound its size

// Find returns the locale with a name such as de-DE.
func Find(name string) (*Locale, error) {
	tag, err := language.Parse(name)
	if err != nil || tag == language.Und {
		return nil, unknown(name)
	}
	if known, ok := found.Load(tag); ok {
		return known.(*Locale), nil
	}
	if len(tag.Extensions()) > 0 || len(tag.Variants()) > 0 {
		return nil, fmt.Errorf("the locale %q has more than a language, a script and a region", name)
	}
	data, err := readPatterns(tag.String())
	if err != nil {
		return nil, fmt.Errorf("read the locale %s: %w", tag, err)
	}
	if data == nil {
		return nil, unknown(name)
	}
	l := &Locale{Tag: tag, cldr: data}
	found.Store(tag, l)
	return l, nil
}

func unknown(name string) error {
	return fmt.Errorf("unknown locale %q: name a language and a region, such as de-DE or en-US", name)
}

// Notation returns how a locale writes numbers and dates. It is 0 for the empty name.
func Notation(name string) (value.Notation, error) {
	if name == "" {
		return 0, nil
	}
	l, err := Find(name)
	if err != nil {
		return 0, err
	}
	n := value.Stated | value.DecimalPoint
	if l.cldr.Layouts[l.cldr.Styles[decimal].Layout].Decimal == "," {
		n = value.Stated | value.DecimalComma
	}
	// A locale that puts the year first is read in the order in which it has the rest.
	for _, field := range l.cldr.split(l.cldr.Patterns[DateOptions{DateStyle: short}.key()]) {
		switch field.Field {
		case "day":
			return n | value.DayFirst, nil
		case "month":
			return n | value.MonthFirst, nil
		}
	}
	return n, nil
}

// cannot is the error for something that there is no data for.
func (l *Locale) cannot(what string) error {
	return fmt.Errorf("%s is not supported for the locale %s", what, l.Tag)
}

// checkChoice returns an error unless an option is left out or has one of its choices.
func checkChoice(name, given string, choices ...string) error {
	if given == "" || slices.Contains(choices, given) {
		return nil
	}
	return fmt.Errorf("%s: %q is not supported; use %s", name, given, strings.Join(choices, ", "))
}
