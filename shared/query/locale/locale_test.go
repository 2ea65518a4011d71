package locale_test

import (
	"testing"

	"sluice/shared/query/locale"
	"sluice/shared/query/value"
)

func TestTheNotationOfALocale(t *testing.T) {
	const point, comma = value.DecimalPoint, value.DecimalComma
	for name, want := range map[string]value.Notation{
		"en-US": point | value.MonthFirst, "en-gb": point | value.DayFirst, "en_IN": point | value.DayFirst,
		"de-DE": comma | value.DayFirst, "de-CH": point | value.DayFirst, "fr": comma | value.DayFirst,
		"es-MX": point | value.DayFirst, "pt-BR": comma | value.DayFirst, "nb-NO": comma | value.DayFirst,
		"zh-CN": point | value.MonthFirst, "ja-JP": point | value.MonthFirst,
	} {
		if got, err := locale.Notation(name); err != nil || got != want|value.Stated {
			t.Errorf("%s: got %b, %v; want %b", name, got, err, want)
		}
	}
	for _, name := range []string{"German", "xx-XX", "de-JP", "und", "de-DE-u-nu-arab", "de DE"} {
		if got, err := locale.Notation(name); err == nil {
			t.Errorf("%s: got %b, and no error", name, got)
		}
	}
}
