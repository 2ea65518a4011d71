package textfmt_test

import (
	"slices"
	"testing"

	"sluice/shared/format"
	"sluice/shared/testkit/formattest"
)

var asText = format.Options{Format: format.PlainText}

const text = "hello \"world\"\r\n\n{}"

func TestABodyIsOneEvent(t *testing.T) {
	got, err := formattest.DecodeBody(text, asText)
	if !slices.Equal(got, []string{`{"text":"hello \"world\"\r\n\n{}"}`}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEachLineOfAFileIsAnEvent(t *testing.T) {
	formattest.ExpectFile(t, text+"\n\xe9", asText, `{"text":"hello \"world\""}`, `{"text":"{}"}`, "bad 4")
}
