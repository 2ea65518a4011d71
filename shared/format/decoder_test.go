package format

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

func packed(open func(io.Writer) io.WriteCloser, text string) string {
	var b bytes.Buffer
	w := open(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func gzipped(text string) string {
	return packed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }, text)
}

func zlibbed(text string) string {
	return packed(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }, text)
}

func deflated(text string) string {
	return packed(func(w io.Writer) io.WriteCloser { f, _ := flate.NewWriter(w, 6); return f }, text)
}

func utf16(order unicode.Endianness, text string) string {
	s, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return s
}

// decodeAll returns each event of a body as JSON.
func decodeAll(body string, o Options) ([]string, error) {
	events, err := NewDecoder(new(shape.Shape), o).Decode([]byte(body))
	var all []string
	for _, slots := range events {
		all = append(all, slots[shape.WholeSlot].String())
	}
	return all, err
}

func TestOrdinaryJSON(t *testing.T) {
	want := []string{`{"a":1.10,"s":"é 'x' \"y\""}`, `{"a":[123456789012345678901234567890]}`}
	lines := strings.Join(want, "\n")
	for name, text := range map[string]string{
		"lines":           lines,
		"CRLF":            "\r\n" + strings.Join(want, "\r\n\r\n") + "\r\n",
		"back to back":    want[0] + want[1],
		"commas":          want[0] + ",\n" + want[1] + ",\n",
		"array":           "[" + want[0] + "," + want[1] + "]",
		"indented":        "[\n  {\n    \"a\" : 1.10,\n    \"s\": \"é 'x' \\\"y\\\"\"\n  },\n  {\"a\": [\n123456789012345678901234567890 ] }\n]",
		"single quotes":   `{'a':1.10, 's':'é \'x\' "y"'}` + "\n" + want[1],
		"trailing commas": `[{"a":1.10,"s":"é 'x' \"y\"", },{"a":[123456789012345678901234567890,],},]`,
		"BOM":             byteOrderMark + lines,
		"UTF-16":          utf16(unicode.LittleEndian, lines),
		"UTF-16BE":        utf16(unicode.BigEndian, lines),
		"gzip":            gzipped(lines),
		"gzip twice over": gzipped(want[0]) + gzipped(want[1]),
		"gzip of UTF-16":  gzipped(utf16(unicode.LittleEndian, lines)),
		"zlib":            zlibbed(lines),
	} {
		got, err := decodeAll(text, Options{})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("body, %s: %v\n%s", name, err, diff)
		}
		if diff := cmp.Diff(want, readAll(t, text, Options{})); diff != "" {
			t.Errorf("file, %s:\n%s", name, diff)
		}
	}
	for _, o := range []Options{{}, {Compression: Deflate}, {Compression: Gzip}} {
		for _, body := range []string{deflated(lines), lines} {
			if got, err := decodeAll(body, o); !cmp.Equal(want, got) {
				t.Errorf("%q with %+v: %q, %v", body, o, got, err)
			}
		}
	}
}

func TestBadBodies(t *testing.T) {
	for body, want := range map[string]string{
		"":                             "the body is empty",
		" \n":                          "the body is empty",
		"hello world 1":                `line 1, column 1: not valid JSON: expected an object, found "hello"`,
		"42":                           "must be a JSON object",
		`[{"a":1},2]`:                  "column 10: an event must be a JSON object",
		`[{"a":1}`:                     "it ends before",
		"{\"a\":1}\n{\"a\":01}":        "line 2, column 6: a number starts with 0",
		`{"a":"c:\dir"}`:               "backslash",
		"{\"a\":\"caf\xe9\"}":          "column 10: the text is not UTF-8",
		`{"a":NaN}`:                    `expected a value, found "NaN"`,
		`{'a':1 'b':2}`:                "column 8: not valid JSON: expected ',' or '}'",
		`{,}`:                          "expected a name",
		gzipped(`{"a":1}`)[:15]:        "the gzip data is damaged",
		`{"a":` + repeat("[", 1e5):     "nested more than 512 deep",
		repeat("{}", value.MaxItems+1): "more than 250000 events",
		gzipped(repeat(" ", 33<<20)):   "over 32 MB after decompression",
	} {
		if got, err := decodeAll(body, Options{}); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, %v; want %q", body, got, err, want)
		}
	}
}

var repeat = strings.Repeat

func TestShape(t *testing.T) {
	wanted := new(shape.Shape)
	id, name := wanted.Slot("ID"), wanted.Slot("user", "Name")
	orders, order := wanted.Elements("orders")
	sku := order.Slot("sku")
	d := NewDecoder(wanted, Options{})
	for body, want := range map[string]string{
		`{"id":1,"USER":{"name":"a"},"Orders":[{"SKU":1},7,{"x":[],"sku":{ "b":2 }}]}`: `1 "a" array 1 null {"b":2}`,
		`{"orders":[],"user":[{"name":"a"}]," \u0069d ":"x"}`:                          `"x" null array`,
		`{"orders":{"sku":1},"user":3}`:                                                `null null record`,
		`{"id":1,"id":2,"user":{"name":"a"},"user":{}}`:                                `2 null null`,
		`{"id":1,"Id":2}`: `line 1, column 1: the fields "id" and "Id" have one name to a query, which ignores case`,
	} {
		events, err := d.Decode([]byte(body))
		got := fmt.Sprint(err)
		for _, slots := range events {
			got = fmt.Sprint(slots[id], slots[name], slots[orders].Kind())
			for rows := slots[orders].Items(); len(rows) > 0; rows = rows[order.Width():] {
				got += " " + rows[sku].String()
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestKeysThatAreDataAreNotAllLearnt(t *testing.T) {
	wanted := new(shape.Shape)
	slot := wanted.Slot("b", "c")
	d := NewDecoder(wanted, Options{})
	for i := range 3 * maxSteps {
		events, err := d.Decode(fmt.Appendf(nil, `{"k%d":[{"x%[1]d":{}}]%*s,"b":{"c":%[1]d}}`, i, i%200, ""))
		if err != nil || events[0][slot].Int() != int64(i) {
			t.Fatalf("event %d: %v, %v", i, events, err)
		}
	}
	if d.learnt > maxSteps+10 {
		t.Errorf("learnt %d steps", d.learnt)
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	wanted := new(shape.Shape)
	wanted.Slot("user", "name")
	_, order := wanted.Elements("orders")
	order.Slot("sku")
	d := NewDecoder(wanted, Options{})
	text := `[{"user": {"name":"é\n"},"orders":[{"sku":1.5},{"sku":null}]},{"orders":[],"z":true}]`
	var events [][]value.Value
	for _, body := range [][]byte{[]byte(text), []byte(gzipped(text))} {
		if n := testing.AllocsPerRun(20, func() { events, _ = d.Decode(body) }); n > 0 || len(events) != 2 {
			t.Errorf("%v allocations for %d events", n, len(events))
		}
	}
}
