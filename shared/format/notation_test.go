package format_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// notationOfFile returns that of the first event, and checks that reading ahead loses no line.
func notationOfFile(t *testing.T, file string) (first value.Notation) {
	t.Helper()
	reader := format.NewReader(strings.NewReader(file), new(shape.Shape), format.Options{Format: format.CSV})
	rows := 0
	for ; ; rows++ {
		slots, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if rows == 0 {
			first = slots[shape.WholeSlot].Notation()
		}
	}
	if want := strings.Count(file, "\n") - 1; rows != want {
		t.Errorf("got %d rows, want %d", rows, want)
	}
	return first
}

func TestAFileOrABodyShowsItsNotation(t *testing.T) {
	for file, want := range map[string]value.Notation{
		"a,b\n21.500,1\n":                   0,
		"a;b\n21.500;1\n":                   value.EitherMark,
		"a;b\n21.500;1.5\n":                 0,
		"a;b\n21.500;1,5\n":                 value.DecimalComma,
		"a;b;c\n21.500;1,5;1.5\n":           value.EitherMark,
		"a\tb\n21.500\t1,2\n":               value.EitherMark,
		"a\tb\n21.500\tx\n1,2\ty\n":         value.DecimalComma,
		"a,b\n21.500,14.03.2026\n":          value.EitherMark | value.DayFirst,
		"a,b\n\"1,500\",0.5\n":              value.DecimalPoint,
		"a,b\n06/07/2024,07/25/2024\n":      value.MonthFirst,
		"a,b\n25/07/2024,07/25/2024\n":      0,
		"a,b\n2024-07-25,192.168.100.200\n": 0,
	} {
		if got := notationOfFile(t, file); got != want {
			t.Errorf("the file %q has the notation %b, want %b", file, got, want)
		}
		events, err := format.NewDecoder(new(shape.Shape), format.Options{Format: format.CSV}).Decode([]byte(file))
		if err != nil || events[0][shape.WholeSlot].Notation() != want {
			t.Errorf("the body %q gives %v, %v; want the notation %b", file, events, err, want)
		}
	}
}

func TestAFileIsReadAheadForAValueThatSettlesADoubt(t *testing.T) {
	early := strings.Repeat("06/07/2024;40.000\n", 50_000)
	file := "due;units\n" + early + "a bad row\n" + early + "13/07/2024;0,5\n"
	if got := notationOfFile(t, file); got != value.DayFirst|value.DecimalComma {
		t.Errorf("got the notation %b", got)
	}
}
