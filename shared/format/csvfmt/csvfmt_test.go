package csvfmt_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"sluice/shared/format"
	"sluice/shared/testkit/formattest"
)

var asCSV = format.Options{Format: format.CSV}

func TestOrdinaryCSV(t *testing.T) {
	want := []string{`{"id":"1","name":" a, \"b\"\nc","note":null}`, `{"id":"2","name":"é","note":"x"}`}
	const clean = "id,name,note\n1,\" a, \"\"b\"\"\nc\",\n2,é,x\n"
	with := func(delimiter string) string {
		const insideQuotes = "a,"
		return strings.NewReplacer(insideQuotes, insideQuotes, ",", delimiter).Replace(clean)
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"semicolons":       with(";"),
		"tabs":             with("\t"),
		"bars":             with("|"),
		"Excel's hint":     "sep=;\n" + with(";"),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":           formattest.UTF16(unicode.LittleEndian, with("\t")),
		"BOM and gzip":     formattest.Gzip(formattest.ByteOrderMark + clean),
		"title":            "Calls\n" + clean,
		"title with comma": "Calls, January\n\n" + clean,
		"padded titles":    "Calls;;\nMade on Monday;;\n;;\n" + with(";"),
		"empty rows":       "\n" + strings.Replace(clean, "2,", ",,\n\n  \n2,", 1) + ",,\n",
		"stray spaces":     " id , name,note \n1 , \" a, \"\"b\"\"\nc\", \n 2,é\u00a0,x \n",
		"empty columns":    "id,name,note,,\n1,\" a, \"\"b\"\"\nc\",,,\n2,é,x,,",
		"header again":     strings.Replace(clean, "2,", "id,name,note\n2,", 1),
	} {
		t.Run(name, func(t *testing.T) { formattest.ExpectEvents(t, text, format.CSV, want...) })
	}
}

func TestABadRowSpoilsNoNeighbour(t *testing.T) {
	const file = "a,b\n1,2\n\n3\n4,5,6\n7,8\"\n9,\xe9\n\n0,1"
	formattest.ExpectFile(t, file, asCSV, `{"a":"1","b":"2"}`, "bad 4", "bad 5", "bad 6", "bad 7", `{"a":"0","b":"1"}`)
}

func TestBadBodies(t *testing.T) {
	for body, want := range map[string]string{
		"a,A\n1,2":          `line 1, the CSV header: two columns are named "A"`,
		"a,b\"\n1,2\n3,4":   "line 1, the CSV header: a quote",
		"a,b\n1,2,3\n4,5,6": "line 2: the row has 3 values between ',', but the header on line 1 has 2",
		"1,2":               "no rows below its header",
	} {
		formattest.ExpectBadBody(t, body, format.CSV, want)
	}
}

func FuzzABodyAgainstAFile(f *testing.F) {
	f.Add("Title\n\na;b\n1 ;\" x\n\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		asBody, err := formattest.DecodeBody(text, asCSV)
		asFile := formattest.ReadFile(text, asCSV)
		// Only a body is tried as bare deflate, which is hardly ever UTF-8.
		if err == nil && utf8.ValidString(text) && len(asBody) != len(asFile) {
			t.Fatalf("as a body %q, but as a file %q", asBody, asFile)
		}
	})
}
