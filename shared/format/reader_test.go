package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"

	"github.com/google/go-cmp/cmp"
)

// readAll returns each event of a file as JSON, "bad N" for a bad one on line
// N, and the text of any other error.
func readAll(t testing.TB, file string, o Options) (all []string) {
	t.Helper()
	for r := NewReader(strings.NewReader(file), new(shape.Shape), o); ; {
		slots, err := r.Next()
		switch bad, ok := errors.AsType[*BadEvent](err); {
		case err == nil:
			all = append(all, slots[shape.WholeSlot].String())
		case ok:
			all = append(all, fmt.Sprint("bad ", bad.Line))
		case errors.Is(err, io.EOF):
			return all
		default:
			return append(all, err.Error())
		}
	}
}

func TestABadEventSpoilsNoNeighbour(t *testing.T) {
	const a, b = `{"a":1}`, `{"b":2}`
	for _, bad := range []string{
		"hello world 1", `{"x":`, `{"x":1,`, `{"x":[`, `{"x":[1,`, `{"x":"cut`, `{"x":"cut\`, `{"x":tru}`, `{`, `}`, `7`, `"text"`,
		"{\"x\":\"\xff\"}", `{"x":` + repeat("[", 1000), `{"x":"` + repeat("y", value.MaxBytes+2*chunkSize) + `"}`,
	} {
		got := readAll(t, a+"\n"+bad+"\n"+b+"\n"+a, Options{})
		if diff := cmp.Diff([]string{a, "bad 2", b, a}, got); diff != "" {
			t.Errorf("%.20q:\n%s", bad, diff)
		}
	}
	for file, line := range map[string]string{
		`[{"a":1},{"x":tru},{"b":2}]`: "bad 1",
		`[{"a":1},null,{"b":2}]`:      "bad 1",
		"[\n {\"a\":1},\n {\n  \"x\": [\n   {\"y\": \"z},\n   {}\n  ]\n },\n {\"b\":2}\n]": "bad 5",
	} {
		if diff := cmp.Diff([]string{a, line, b}, readAll(t, file, Options{})); diff != "" {
			t.Errorf("%q:\n%s", file, diff)
		}
	}
}

func TestEventsSpanChunks(t *testing.T) {
	const events = 9000
	for _, form := range []struct{ open, event, between string }{
		{"", `{"n":%d,"s":"é}\n{","l":[{},{}]}`, "\n"},
		{"", `{"n":%d,"s":"é}\n{","l":[{},{}]}`, ""},
		{"[", `{'n':%d,'s':'é}\n{','l':[{},{}]}`, ","},
		{"[\n", "{\"n\":%d,\"s\":\"é}\\n{\",\"l\":[\n{},\n{}]}", ",\n"},
	} {
		var file strings.Builder
		file.WriteString(form.open)
		var want []string
		for n := range events {
			fmt.Fprintf(&file, form.event+form.between, n)
			want = append(want, fmt.Sprintf(`{"n":%d,"s":"é}\n{","l":[{},{}]}`, n))
		}
		want = append(want, fmt.Sprint("bad ", 1+strings.Count(file.String(), "\n")))
		if diff := cmp.Diff(want, readAll(t, file.String()+"{oops}", Options{})); diff != "" {
			t.Errorf("%q:\n%.500s", form, diff)
		}
	}
}
