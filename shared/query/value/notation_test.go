package value_test

import (
	"errors"
	"testing"

	"sluice/shared/query/value"
)

const (
	needsLocale = "needs a locale"
	invalid     = "invalid"
)

func readIn(text string, n value.Notation, kind value.Kind) string {
	v, err := value.Text(text).In(n).To(kind)
	switch {
	case errors.Is(err, value.ErrLocale):
		return needsLocale
	case err != nil:
		return invalid
	}
	return string(v.AppendText(nil))
}

func TestNumbersInEachNotation(t *testing.T) {
	notations := []value.Notation{0, value.EitherMark, value.DecimalComma, value.Stated | value.DecimalPoint}
	for text, want := range map[string][4]string{
		"40.000":          {"40", needsLocale, "40000", "40"},
		"1,500":           {needsLocale, needsLocale, "1.5", "1500"},
		"0,500":           {"0.5", "0.5", "0.5", invalid},
		"21.5":            {"21.5", "21.5", needsLocale, "21.5"},
		"-1.234,5":        {"-1234.5", "-1234.5", "-1234.5", invalid},
		"1,234.5":         {"1234.5", "1234.5", needsLocale, "1234.5"},
		"12,34,567":       {"1234567", "1234567", needsLocale, "1234567"},
		"1\u202f234,5":    {"1234.5", "1234.5", "1234.5", invalid},
		"1'234":           {"1234", "1234", "1234", "1234"},
		"1,5e2":           {"150", "150", "150", invalid},
		"1,2,3":           {invalid, invalid, invalid, invalid},
		"192.168.100.200": {invalid, invalid, invalid, invalid},
	} {
		for i, n := range notations {
			if got := readIn(text, n, value.Float); got != want[i] {
				t.Errorf("%s in notation %b: got %s, want %s", text, n, got, want[i])
			}
		}
	}
}

func TestDatesInEachNotation(t *testing.T) {
	const june7, july6 = "2024-06-07T00:00:00.0000000Z", "2024-07-06T00:00:00.0000000Z"
	const july25 = "2024-07-25T00:00:00.0000000Z"
	notations := []value.Notation{0, value.DayFirst, value.MonthFirst, value.Stated | value.MonthFirst}
	for text, want := range map[string][4]string{
		"06/07/2024":           {needsLocale, july6, june7, june7},
		"25.07.2024":           {july25, july25, needsLocale, invalid},
		"6/7/2024 12:00:00 AM": {june7, july6, june7, june7},
		"2024-06-07":           {june7, june7, june7, june7},
		"06/07/2024 at noon":   {invalid, invalid, invalid, invalid},
		"31/02/2024":           {invalid, invalid, invalid, invalid},
	} {
		for i, n := range notations {
			if got := readIn(text, n, value.Datetime); got != want[i] {
				t.Errorf("%s in notation %b: got %s, want %s", text, n, got, want[i])
			}
		}
	}
}

// FuzzNotation checks that a notation survives storage, and that text with one reading never asks for a locale.
func FuzzNotation(f *testing.F) {
	for _, seed := range []string{"1.234,5", "06/07/2024 10:00", "-1 234", "1,5e", ",", "1.\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := value.Text(text).In(value.DecimalComma | value.DayFirst)
		stored, _, err := value.Decode(v.Encode(nil))
		if err != nil || stored.Notation() != v.Notation() || stored.Text() != text {
			t.Fatalf("%q is stored as %v, %v", text, stored, err)
		}
		if value.Readings(text) == value.DecimalComma && readIn(text, 0, value.Float) == needsLocale {
			t.Fatalf("%q is certain, and asks for a locale", text)
		}
		readIn(text, value.DayFirst, value.Datetime)
	})
}
