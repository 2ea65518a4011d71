package udf_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"sluice/shared/query/udf"
	"sluice/shared/query/value"
)

// evaluate returns the text of an expression, in which d is 2026-07-09T22:05:03Z.
func evaluate(t *testing.T, expression string) (string, error) {
	t.Helper()
	source := "function main() { const d = new Date(Date.UTC(2026, 6, 9, 22, 5, 3)); return " + expression + " }"
	script, err := udf.Compile("f", source)
	if err != nil {
		t.Fatal(err)
	}
	v, err := script.NewRunner().Call(udf.Env{}, nil)
	return string(v.AppendText(nil)), err
}

// Each result is also what Node.js gives, with ICU 78.
func TestLocalesZonesAndBase64(t *testing.T) {
	const inWords = `{weekday: 'long', year: 'numeric', month: 'long', day: 'numeric'}`
	for _, c := range [][2]string{
		{`d.toLocaleString()`, "7/9/2026, 10:05:03 PM"},
		{`d.toLocaleDateString('de-DE', ` + inWords + `)`, "Donnerstag, 9. Juli 2026"},
		{`d.toLocaleDateString(['es-ES'], ` + inWords + `)`, "jueves, 9 de julio de 2026"},
		{`d.toLocaleDateString('zh-CN', ` + inWords + `)`, "2026年7月9日星期四"},
		{`d.toLocaleString('de-DE', {timeZone: 'Europe/Berlin'})`, "10.7.2026, 00:05:03"},
		{`d.toLocaleString('en-GB', {timeZone: 'Asia/Kolkata'})`, "10/07/2026, 03:35:03"},
		{`d.toLocaleTimeString('en-US', {timeZone: 'America/Chicago', hour12: false})`, "17:05:03"},
		{`d.toLocaleTimeString('en-US', {hour: '2-digit', minute: '2-digit'})`, "10:05 PM"},
		{`d.toLocaleString('en-US', {month: 'long', year: 'numeric'})`, "July 2026"},
		{`d.toLocaleString('fr-FR', {dateStyle: 'medium'})`, "9 juil. 2026"},
		{`new Intl.DateTimeFormat('sv-SE').format(d)`, "2026-07-09"},
		{`new Date(NaN).toLocaleString()`, "Invalid Date"},
		{`(1234567.8915).toLocaleString('de-DE')`, "1.234.567,892"},
		{`(1234567).toLocaleString('en-IN')`, "12,34,567"},
		{`(0.285).toLocaleString('en-US', {style: 'percent'})`, "29%"},
		{`Intl.NumberFormat('en-US', {style: 'currency', currency: 'USD'}).format(-1234.5)`, "-$1,234.50"},
		{`[1.5, 2000n].toLocaleString('de-DE')`, "1,5,2.000"},
		{`'i'.toLocaleUpperCase('tr')`, "İ"},
		{`['ä'.localeCompare('z', 'de'), 'ä'.localeCompare('z', 'sv')]`, "[-1,1]"},
		{`'a10'.localeCompare('A9', 'en', {numeric: true, sensitivity: 'base'})`, "1"},
		{`btoa('caf\xe9')`, "Y2Fm6Q=="},
		{`atob('Y2Fm 6Q') + atob('/w==').charCodeAt(0)`, "café255"},
	} {
		if got, err := evaluate(t, c[0]); err != nil || got != c[1] {
			t.Errorf("%s: got %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestWhatCannotBeHonouredIsAnError(t *testing.T) {
	for _, c := range [][2]string{
		{`d.toLocaleString('xx-XX')`, "unknown locale"},
		{`d.toLocaleString('en-US', {timeZone: 'Mars/Olympus'})`, "unknown timeZone"},
		{`d.toLocaleString('en-US', {timeZone: 'Local'})`, "unknown timeZone"},
		{`d.toLocaleString('en-US', {era: 'long'})`, "the option era is not supported"},
		{`d.toLocaleString('en-US', {month: 'narrow'})`, `month: "narrow" is not supported`},
		{`d.toLocaleString('th-TH')`, "not supported for the locale th-TH"},
		{`d.toLocaleString('ko-KR')`, "pass hour12: false"},
		{`d.toLocaleString('pl-PL', {month: 'long'})`, "not supported for the locale pl-PL"},
		{`(1).toLocaleString('en-US', {notation: 'compact'})`, "the option notation is not supported"},
		{`(1).toLocaleString('en-US', {style: 'currency'})`, "unknown currency"},
		{`btoa('€')`, "U+00FF"},
		{`atob('*')`, "Base64"},
		{`console.error('no price in', {id: 7})`, `no price in {"id":7}`},
		{`console.log('stop')`, "console.log ends the call: stop"},
		{`(function () { throw {id: 7} })()`, `{"id":7}`},
	} {
		if got, err := evaluate(t, c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %q, %v; want an error with %q", c[0], got, err, c[1])
		}
	}
}

func TestEachCallLogsOnce(t *testing.T) {
	// The assignment fails in a frozen runtime, so one of the calls is run again.
	script, err := udf.Compile("f", "function main(n) { console.info('got', [n]); console.warn(n); Math.last = n }")
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	script.Log = func(function string, level slog.Level, text string) {
		got = append(got, fmt.Sprint(function, " ", level, " ", text))
	}
	runner := script.NewRunner()
	for n := range int64(400) {
		if _, err := runner.Call(udf.Env{}, []value.Value{value.Int(n)}); err != nil {
			t.Fatal(err)
		}
		want = append(want, fmt.Sprintf("f INFO got [%d]", n), fmt.Sprintf("f WARN %d", n))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %d messages, starting with %q", len(got), got[:2])
	}
}
