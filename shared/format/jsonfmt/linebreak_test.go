package jsonfmt_test

import (
	"slices"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/testkit/formattest"
)

var asJSON = format.Options{Format: format.JSON}

func TestAStringCanHoldRawLineBreaksAndTabs(t *testing.T) {
	for raw, escaped := range map[string]string{
		"up\ndown":             `up\ndown`,
		"up\r\n\r\n\tdown\n":   `up\r\n\r\n\tdown\n`,
		"{}\n" + `{\"a\":[1]}`: `{}\n{\"a\":[1]}`,
	} {
		text := `{"n":1}` + "\n" + `{"log":"` + raw + `"}` + "\n" + `{"n":3}`
		want := []string{`{"n":1}`, `{"log":"` + escaped + `"}`, `{"n":3}`}
		formattest.ExpectFile(t, text, asJSON, want...)
		if got, err := formattest.DecodeBody(text, asJSON); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestChunksDoNotEndWithinAString(t *testing.T) {
	const events = 40_000
	event := `{"log":"{}` + "\n" + `{\"a\":1}` + "\n" + `end"}` + "\n"
	got := formattest.ReadFile(strings.Repeat(event, events), asJSON)
	if len(got) != events || len(slices.Compact(got)) != 1 {
		t.Errorf("got %d events, or some that differ", len(got))
	}
}

func TestALineThatIsCutOffSwallowsNoOther(t *testing.T) {
	const whole = `{"log":"full stop","n":[1]}`
	for _, neighbour := range []string{`{"n":2}`, `{}`, `{",":"}"}`, `{"}":1}`} {
		for cut := 1; cut < len(whole); cut++ {
			text := whole[:cut] + "\n" + neighbour + "\n" + whole[:cut] + "\n" + neighbour + "\n"
			got := formattest.ReadFile(text, asJSON)
			if len(got) != 4 || got[1] != neighbour || got[3] != neighbour {
				t.Errorf("%q: got %q", text, got)
			}
			if got, err := formattest.DecodeBody(text, asJSON); err == nil {
				t.Errorf("the body %q gives %q", text, got)
			}
		}
	}
}
