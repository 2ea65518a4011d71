package format

import (
	"bytes"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hamba/avro/v2/ocf"
	"golang.org/x/text/encoding/unicode"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

func TestOrdinaryCSV(t *testing.T) {
	want := []string{`{"id":"1","name":" a, \"b\"\nc","note":null}`, `{"id":"2","name":"é","note":"x"}`}
	const clean = "id,name,note\n1,\" a, \"\"b\"\"\nc\",\n2,é,x\n"
	with := func(delimiter string) string { return strings.NewReplacer("a,", "a,", ",", delimiter).Replace(clean) }
	for name, text := range map[string]string{
		"clean":            clean,
		"semicolons":       with(";"),
		"tabs":             with("\t"),
		"bars":             with("|"),
		"Excel's hint":     "sep=;\n" + with(";"),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":           utf16(unicode.LittleEndian, with("\t")),
		"BOM and gzip":     gzipped(byteOrderMark + clean),
		"title":            "Calls\n" + clean,
		"title with comma": "Calls, January\n\n" + clean,
		"padded titles":    "Calls;;\nMade on Monday;;\n;;\n" + with(";"),
		"empty rows":       "\n" + strings.Replace(clean, "2,", ",,\n\n  \n2,", 1) + ",,\n",
		"stray spaces":     " id , name,note \n1 , \" a, \"\"b\"\"\nc\", \n 2,é\u00a0,x \n",
		"empty columns":    "id,name,note,,\n1,\" a, \"\"b\"\"\nc\",,,\n2,é,x,,",
		"header again":     strings.Replace(clean, "2,", "id,name,note\n2,", 1),
	} {
		got, err := decodeAll(text, Options{Format: CSV})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("body, %s: %v\n%s", name, err, diff)
		}
		if diff := cmp.Diff(want, readAll(t, text, Options{})); diff != "" {
			t.Errorf("file, %s:\n%s", name, diff)
		}
	}
}

func TestBadCSV(t *testing.T) {
	got := readAll(t, "a,b\n1,2\n\n3\n4,5,6\n7,8\"\n9,\xe9\n\n0,1", Options{Format: CSV})
	if diff := cmp.Diff([]string{`{"a":"1","b":"2"}`, "bad 4", "bad 5", "bad 6", "bad 7", `{"a":"0","b":"1"}`}, got); diff != "" {
		t.Error(diff)
	}
	for body, want := range map[string]string{
		"a,A\n1,2":          `line 1, the CSV header: two columns are named "A"`,
		"a,b\"\n1,2\n3,4":   "line 1, the CSV header: a quote",
		"a,b\n1,2,3\n4,5,6": "line 2: the row has 3 values between ',', but the header on line 1 has 2",
		"1,2":               "no rows below its header",
		"PK\x03\x04":        "Excel workbook",
	} {
		if got, err := decodeAll(body, Options{Format: CSV}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %q", body, got, err, want)
		}
	}
}

func TestAnInputOfCSVOrAvroTakesJSONToo(t *testing.T) {
	for _, format := range []Format{CSV, Avro} {
		if got, err := decodeAll(`{"a":1}`, Options{Format: format}); !cmp.Equal(got, []string{`{"a":1}`}) {
			t.Errorf("%s: %q, %v", format, got, err)
		}
	}
}

func TestPlainText(t *testing.T) {
	const text = "hello \"world\"\r\n\n{}"
	got, _ := decodeAll(text, Options{Format: PlainText})
	got = append(got, readAll(t, text, Options{Format: PlainText})...)
	if diff := cmp.Diff([]string{`{"text":"hello \"world\"\r\n\n{}"}`, `{"text":"hello \"world\""}`, `{"text":"{}"}`}, got); diff != "" {
		t.Error(diff)
	}
}

func avroContainer(t testing.TB, schema string, codec ocf.CodecName, records ...map[string]any) string {
	t.Helper()
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(schema, &file, ocf.WithCodec(codec), ocf.WithBlockLength(1))
	for i := 0; err == nil && i < len(records); i++ {
		err = encoder.Encode(records[i])
	}
	if err != nil || encoder.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

func avroSample(t testing.TB, codec ocf.CodecName) string {
	const schema = `{"type":"record","name":"R","fields":[{"name":"z","type":"long"},{"name":"s","type":["null","string"]},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"f","type":"float"},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
		{"name":"l","type":{"type":"array","items":{"type":"map","values":"bytes"}}},
		{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}}]}`
	record := map[string]any{
		"z": int64(9007199254740993), "s": "é", "at": time.UnixMilli(-1), "f": float32(0.1), "price": big.NewRat(-5, 100),
		"l": []map[string][]byte{{"k": []byte("ab")}, {}}, "e": "B",
	}
	return avroContainer(t, schema, codec, record, record)
}

func TestAvro(t *testing.T) {
	const event = `{"z":9007199254740993,"s":"é","at":"1969-12-31T23:59:59.9990000Z","f":0.1,"price":-0.05,"l":[{"k":"YWI="},{}],"e":"B"}`
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		file := avroSample(t, codec)
		got, err := decodeAll(file, Options{Format: Avro})
		if diff := cmp.Diff([]string{event, event, event, event}, append(got, readAll(t, file, Options{})...)); diff != "" {
			t.Errorf("%s: %v\n%s", codec, err, diff)
		}
		if got := readAll(t, file[:len(file)-20], Options{}); len(got) != 2 || !strings.Contains(got[1], "cut short after 1 records") {
			t.Errorf("%s, cut short: %q", codec, got)
		}
	}
}

func TestCapture(t *testing.T) {
	const properties = `{"type":"map","values":["long","double","string","bytes","null"]}`
	const schema = `{"type":"record","name":"EventData","namespace":"Microsoft.ServiceBus.Messaging","fields":[
		{"name":"SequenceNumber","type":"long"},{"name":"Offset","type":"string"},{"name":"EnqueuedTimeUtc","type":"string"},
		{"name":"SystemProperties","type":` + properties + `},{"name":"Properties","type":` + properties + `},{"name":"Body","type":["null","bytes"]}]}`
	var messages []map[string]any
	for i, body := range []string{`{'a':1}`, "hello", "[]", gzipped(`[{"a":2},{"a":3}]`)} {
		messages = append(messages, map[string]any{
			"SequenceNumber": int64(7 + i), "Offset": "64", "EnqueuedTimeUtc": "1/2/1970 12:00:00 AM",
			"SystemProperties": map[string]any{}, "Properties": map[string]any{"k": "v"}, "Body": []byte(body),
		})
	}
	file := avroContainer(t, schema, ocf.Null, messages...)
	if diff := cmp.Diff([]string{`{"a":1}`, "bad 2", `{"a":2}`, `{"a":3}`}, readAll(t, file, Options{})); diff != "" {
		t.Error(diff)
	}
	r, err := NewCaptureReader(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := r.Next()
	want := stream.Event{
		Position: stream.Position{Sequence: 7, Enqueued: 86400 * value.TicksPerSecond},
		Offset:   "64", Properties: []byte(`{"k":"v"}`), Body: []byte(`{'a':1}`),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestParquetWrittenByDuckDB(t *testing.T) {
	file, err := os.ReadFile("testdata/duckdb.parquet")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`{"id":9007199254740993,"name":"é","price":1.50,"tiny":-0.001,"ratio":0.1,"ok":true,"day":"2026-01-31","at":"2026-01-31T10:00:00.1234560Z",` +
			`"big":18446744073709551615,"guid":"00000000-0000-4000-8000-000000000001","blob":"YWI=","grid":[[1,null],[],null],` +
			`"orders":[{"sku":"a","tags":["x","y"]},{"sku":null,"tags":[]}],"names":{"1":"one","2":null}}`,
		`{"id":null,"name":null,"price":null,"tiny":null,"ratio":null,"ok":null,"day":null,"at":null,` +
			`"big":null,"guid":null,"blob":null,"grid":null,"orders":[],"names":{}}`,
	}
	if diff := cmp.Diff(want, readAll(t, string(file), Options{})); diff != "" {
		t.Error(diff)
	}
	if got := readAll(t, string(file[:len(file)-9]), Options{}); len(got) != 1 || !strings.Contains(got[0], "damaged or cut short") {
		t.Errorf("cut short: %q", got)
	}
}

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/b.json", "d/a/[1].json", "d/_SUCCESS", "d/.tmp/c"} {
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, nil, 0o600) != nil {
			t.Fatal(name)
		}
	}
	for path, want := range map[string]string{
		"d": "d/a/[1].json d/b.json", "**/*.json": "d/a/[1].json d/b.json", "d/a/[1].json": "d/a/[1].json", "*.csv": "", "gone": "",
	} {
		if got, err := Files(path); filepath.ToSlash(strings.Join(got, " ")) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
}
