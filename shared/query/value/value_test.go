package value_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"sluice/shared/query/jsonscan"
	"sluice/shared/query/value"
)

func parse(t testing.TB, json string) value.Value {
	t.Helper()
	v, err := jsonscan.Parse([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOrderAndKeysAgree(t *testing.T) {
	// Groups of equal values, from the lowest.
	for _, groups := range [][]string{
		{
			"-100000000000000000001", "-100000000000000000000 -1e20", "-9223372036854775808", "-0.5", "0 -0 0.0 -0.0", "1 1.0 10e-1",
			"9007199254740992 9007199254740992.0", "9007199254740993", "9223372036854775807", "9223372036854775808 9223372036854775808.0",
			"9223372036854775809", "1e999",
		},
		{`""`, `"A"`, `"a" "\u0061"`, `"😀" "\ud83d\ude00"`},
	} {
		for i, left := range groups {
			for j, right := range groups {
				for a := range strings.FieldsSeq(left) {
					for b := range strings.FieldsSeq(right) {
						x, y := parse(t, a), parse(t, b)
						order, err := value.Compare(x, y)
						if sameKey := bytes.Equal(x.AppendKey(nil), y.AppendKey(nil)); err != nil || order != max(-1, min(i-j, 1)) || sameKey != (i == j) {
							t.Errorf("%s and %s: order %d, same key %v, %v", a, b, order, sameKey, err)
						}
					}
				}
			}
		}
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[string]bool{
		`["2.0", 2]`: true, `[true, "true"]`: true, `[true, 1]`: true, `["2", "2.0"]`: false,
		`[{"a":1,"B":[2]}, {"b":[2.0],"a":1}]`: true, `[[[1],2], [[1,2]]]`: false,
	} {
		v := parse(t, pair)
		if got, err := value.Equal(v.Index(0), v.Index(1)); got != want || err != nil {
			t.Errorf("%s: %v, %v", pair, got, err)
		}
	}
	if _, err := value.Equal(value.Text("x"), value.Int(1)); err == nil {
		t.Error("x was compared with 1")
	}
}

func TestTo(t *testing.T) {
	for _, c := range []struct {
		from string
		kind value.Kind
		want string // empty for an error
	}{
		{`" 12 "`, value.Bigint, "12"}, {`"1.5"`, value.Bigint, ""}, {`"−7.00"`, value.Bigint, "-7"}, {`-1.9`, value.Bigint, "-1"}, {`-9223372036854775809`, value.Bigint, ""},
		{`"1e3"`, value.Float, "1000.0"}, {`"NaN"`, value.Float, ""}, {`"0x10"`, value.Float, ""}, {`"1,5"`, value.Float, ""},
		{`"TRUE"`, value.Bit, "true"}, {`0.0`, value.Bit, "false"}, {`"yes"`, value.Bit, ""},
		{`1.50`, value.String, `"1.5"`}, {`12345678901234567890123`, value.String, `"12345678901234567890123"`},
		{`{"a": "\n"}`, value.String, `"{\"a\":\"\\n\"}"`}, {`1`, value.Datetime, ""}, {`{}`, value.Array, ""}, {`null`, value.Array, "null"},
	} {
		if got, err := parse(t, c.from).To(c.kind); (err != nil) != (c.want == "") || err == nil && got.String() != c.want {
			t.Errorf("%s to %s: got %v, %v; want %s", c.from, c.kind, got, err, c.want)
		}
	}
}

func TestParseTime(t *testing.T) {
	const want = "2026-03-14T15:09:26.0000000Z"
	for _, s := range []string{
		"2026-03-14T15:09:26Z", "2026-03-14t15:09:26z", "2026-03-14 15:09:26", " 2026-03-14T15:09:26.000000000Z ", "2026-03-14T15:09:26,000Z",
		"2026-03-14T17:09:26+02:00", "2026-03-14T17:09:26+0200", "2026-03-14 17:09:26+02", "2026-03-14 08:09:26 -07:00", "2026-03-14 15:09:26 UTC",
		"2026-03-14 15:09:26 +0000 UTC", "20260314T150926Z", "2026/03/14 15:09:26", "2026-3-14 3:09:26 pm", "Sat Mar 14 15:09:26 +0000 2026",
		"Sat, 14 Mar 2026 15:09:26 GMT", "March 14, 2026 3:09:26 PM", "14-Mar-2026 15:09:26", "3/14/2026 3:09:26 PM", "03/14/2026 15:09:26",
		"14.03.2026 15:09:26", "/Date(1773500966000)/", "/Date(1773500966000+0100)/",
	} {
		if got, err := value.ParseTime(s); err != nil || string(got.AppendISO(nil)) != want {
			t.Errorf("%q: got %s, %v", s, got.AppendISO(nil), err)
		}
	}
	if got, err := value.ParseTime("3/4/2026 1:02:03 AM"); err != nil || got.Std().Month() != time.March {
		t.Errorf("Capture's spelling: got %v, %v", got.Std(), err)
	}
	for s, why := range map[string]string{
		"03/04/2026": "either way round", "3/4/2026 15:00:00": "either way round", "03/04/2026 03:00:00 PM": "either way round",
		"14/3/2026 3:09:26 PM": "write it as", "2026-02-30T00:00:00Z": "write it as", "2026-03-14 15:09:26 EST": "write it as",
		"1773500966": "write it as", "": "write it as", "0001-01-01T00:00:00+01:00": "outside the years",
	} {
		if _, err := value.ParseTime(s); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: got %v, want %q", s, err, why)
		}
	}
}

func TestTimesSurviveText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var parser value.TimeParser
	for range 1000 {
		want := value.FirstTime + value.Time(random.Int64N(int64(value.LastTime-value.FirstTime)))
		text := string(want.AppendISO(nil))
		for _, s := range []string{text, text[:23] + "Z", text[:19] + "-01:00", text[:17] + "60.000Z", text[:22] + ":Z"} {
			got, err := parser.Parse(s)
			if want, wantErr := value.ParseTime(s); got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("%s: a TimeParser gives %d, %v; want %d", s, got, err, want)
			}
		}
		if got, err := value.ParseTime(text); got != want || text != want.Std().Format("2006-01-02T15:04:05.0000000Z") {
			t.Fatalf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func sample(t testing.TB) value.Value {
	items := []value.Value{
		{}, value.Bool(true), value.Int(math.MinInt64), value.Double(2), value.Double(1e21), value.Instant(-1), value.Text("\"\x01é\xff"),
		value.RecordOf([]value.Value{value.Text("a"), value.ArrayOf(nil), value.Text("b"), value.Text("")}),
	}
	for _, item := range parse(t, `[null, 1.10, -7, "\u00e9", {"a b": [ 1 ]}]`).Elements() {
		items = append(items, item)
	}
	return value.ArrayOf(items)
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	const want = `[null,true,-9223372036854775808,2.0,1e+21,"1969-12-31T23:59:59.9999999Z","\"\u0001é` + "\ufffd" +
		`",{"a":[],"b":""},null,1.10,-7,"\u00e9",{"a b":[1]}]`
	stored := sample(t).Encode(nil)
	decoded, rest, err := value.Decode(stored)
	if err != nil || len(rest) > 0 {
		t.Fatal(err, rest)
	}
	clone := decoded.Clone()
	clear(stored)
	if sample(t).String() != want || clone.String() != want || clone.Index(5).Kind() != value.Datetime {
		t.Errorf("got\n%s\n%s\nwant\n%s", sample(t), clone, want)
	}
}

func FuzzDamageIsNeverAPanic(f *testing.F) {
	f.Add(sample(f).Encode(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		_, _ = value.ParseTime(string(stored))
		if v, _, err := value.Decode(stored); err == nil {
			again, rest, err := value.Decode(v.Encode(nil))
			if err != nil || len(rest) > 0 || !bytes.Equal(again.Encode(nil), v.Encode(nil)) {
				t.Fatalf("%x does not survive: %v", stored, err)
			}
		}
	})
}
