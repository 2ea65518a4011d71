package jsonfmt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sluice/shared/format"
	"sluice/shared/format/codec"
	"sluice/shared/query/value"
	"sluice/shared/testkit/formattest"
)

func TestOrdinaryJSON(t *testing.T) {
	const (
		first    = `{"a":1.10,"s":"é 'x' \"y\""}`
		second   = `{"a":[123456789012345678901234567890]}`
		indented = `[
  {
    "a" : 1.10,
    "s": "é 'x' \"y\""
  },
  {"a": [
123456789012345678901234567890 ] }
]`
	)
	for name, text := range map[string]string{
		"lines":           first + "\n" + second,
		"CRLF":            "\r\n" + first + "\r\n\r\n" + second + "\r\n",
		"back to back":    first + second,
		"commas":          first + ",\n" + second + ",\n",
		"array":           "[" + first + "," + second + "]",
		"indented":        indented,
		"single quotes":   `{'a':1.10, 's':'é \'x\' "y"'}` + "\n" + second,
		"trailing commas": `[{"a":1.10,"s":"é 'x' \"y\"", },{"a":[123456789012345678901234567890,],},]`,
	} {
		t.Run(name, func(t *testing.T) { formattest.ExpectEvents(t, text, "", first, second) })
	}
}

func TestBadBodies(t *testing.T) {
	tooDeep := `{"a":` + strings.Repeat("[", 100_000)
	tooMany := strings.Repeat("{}", value.MaxItems+1)
	for body, want := range map[string]string{
		"":                      "the body is empty",
		" \n":                   "the body is empty",
		"hello world 1":         `line 1, column 1: not valid JSON: expected an object, found "hello"`,
		"42":                    "must be a JSON object",
		`[{"a":1},2]`:           "column 10: an event must be a JSON object",
		`[{"a":1}`:              "it ends before",
		"{\"a\":1}\n{\"a\":01}": "line 2, column 6: a number starts with 0",
		`{"a":"c:\dir"}`:        "backslash",
		"{\"a\":\"caf\xe9\"}":   "column 10: the text is not UTF-8",
		`{"a":NaN}`:             `expected a value, found "NaN"`,
		`{'a':1 'b':2}`:         "column 8: not valid JSON: expected ',' or '}'",
		`{,}`:                   "expected a name",
		tooDeep:                 "nested more than 512 deep",
		tooMany:                 "more than 250000 events",
	} {
		formattest.ExpectBadBody(t, body, "", want)
	}
}

func TestABadEventSpoilsNoNeighbour(t *testing.T) {
	const a, b = `{"a":1}`, `{"b":2}`
	for _, bad := range []string{
		"hello world 1", `7`, `"text"`, `{`, `}`,
		`{"x":`, `{"x":1,`, `{"x":[`, `{"x":[1,`, `{"x":"cut`, `{"x":"cut\`,
		`{"x":tru}`, "{\"x\":\"\xff\"}",
		`{"x":` + strings.Repeat("[", 1000),
		`{"x":"` + strings.Repeat("y", value.MaxBytes+2*codec.ChunkSize) + `"}`,
	} {
		formattest.ExpectFile(t, a+"\n"+bad+"\n"+b+"\n"+a, format.Options{}, a, "bad 2", b, a)
	}
	const indented = `[
 {"a":1},
 {
  "x": [
   {"y": "z},
   {}
  ]
 },
 {"b":2}
]`
	for file, bad := range map[string]string{
		`[{"a":1},{"x":tru},{"b":2}]`: "bad 1",
		`[{"a":1},null,{"b":2}]`:      "bad 1",
		indented:                      "bad 5",
	} {
		formattest.ExpectFile(t, file, format.Options{}, a, bad, b)
	}
}

func TestEventsSpanChunks(t *testing.T) {
	const compact = `{"n":%d,"s":"é}\n{","l":[{},{}]}`
	for _, form := range []struct{ open, event, between string }{
		{"", compact, "\n"},
		{"", compact, ""},
		{"[", `{'n':%d,'s':'é}\n{','l':[{},{}]}`, ","},
		{"[\n", "{\"n\":%d,\"s\":\"é}\\n{\",\"l\":[\n{},\n{}]}", ",\n"},
	} {
		var file strings.Builder
		var want []string
		file.WriteString(form.open)
		for n := 0; file.Len() < 2*codec.ChunkSize; n++ {
			fmt.Fprintf(&file, form.event+form.between, n)
			want = append(want, fmt.Sprintf(compact, n))
		}
		lastLine := 1 + strings.Count(file.String(), "\n")
		file.WriteString("{oops}")
		want = append(want, fmt.Sprint("bad ", lastLine))
		formattest.ExpectFile(t, file.String(), format.Options{}, want...)
	}
}

func FuzzABodyAgainstAFile(f *testing.F) {
	f.Add(`{"a":{"b":[1,-0.5e+3,true,null]},"l":[{"x":"\u00e9\n"}]} , { "a" : [ ] }`)
	f.Add("[{'a':1,},\n{\"l\":7}]")
	f.Fuzz(func(t *testing.T, text string) {
		options := format.Options{Format: format.JSON}
		asBody, err := formattest.DecodeBody(text, options)
		asFile := formattest.ReadFile(text, options)
		if err == nil && utf8.ValidString(text) && !slices.Equal(asBody, asFile) {
			t.Fatalf("as a body %q, but as a file %q", asBody, asFile)
		}
	})
}
