package value_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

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
	// Each string is a group of equal values, and the groups go up.
	numbers := []string{
		"-100000000000000000001",
		"-100000000000000000000 -1e20",
		"-9223372036854775808",
		"-0.5",
		"0 -0 0.0 -0.0",
		"1 1.0 10e-1",
		"9007199254740992 9007199254740992.0",
		"9007199254740993",
		"9223372036854775807",
		"9223372036854775808 9223372036854775808.0",
		"9223372036854775809",
		"1e999",
	}
	texts := []string{`""`, `"A"`, `"a" "\u0061"`, `"😀" "\ud83d\ude00"`}
	for _, groups := range [][]string{numbers, texts} {
		for i, left := range groups {
			for j, right := range groups {
				expectOrder(t, left, right, max(-1, min(i-j, 1)))
			}
		}
	}
}

// expectOrder compares each value of one group with each of another.
func expectOrder(t *testing.T, left, right string, want int) {
	t.Helper()
	for a := range strings.FieldsSeq(left) {
		for b := range strings.FieldsSeq(right) {
			x, y := parse(t, a), parse(t, b)
			order, err := value.Compare(x, y)
			sameKey := bytes.Equal(x.AppendKey(nil), y.AppendKey(nil))
			if err != nil || order != want || sameKey != (want == 0) {
				t.Errorf("%s and %s: order %d, same key %v, %v", a, b, order, sameKey, err)
			}
		}
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[string]bool{
		`["2.0", 2]`:                           true,
		`[true, "true"]`:                       true,
		`[true, 1]`:                            true,
		`["2", "2.0"]`:                         false,
		`[{"a":1,"B":[2]}, {"b":[2.0],"a":1}]`: true,
		`[[[1],2], [[1,2]]]`:                   false,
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
		{`" 12 "`, value.Bigint, "12"},
		{`"1.5"`, value.Bigint, ""},
		{`"−7.00"`, value.Bigint, "-7"},
		{`-1.9`, value.Bigint, "-1"},
		{`-9223372036854775809`, value.Bigint, ""},
		{`"1e3"`, value.Float, "1000.0"},
		{`"NaN"`, value.Float, ""},
		{`"0x10"`, value.Float, ""},
		{`"1,5"`, value.Float, "1.5"},
		{`"1,500"`, value.Float, ""},
		{`"TRUE"`, value.Bit, "true"},
		{`0.0`, value.Bit, "false"},
		{`"yes"`, value.Bit, ""},
		{`1.50`, value.String, `"1.5"`},
		{`12345678901234567890123`, value.String, `"12345678901234567890123"`},
		{`{"a": "\n"}`, value.String, `"{\"a\":\"\\n\"}"`},
		{`1`, value.Datetime, ""},
		{`{}`, value.Array, ""},
		{`null`, value.Array, "null"},
	} {
		converted, err := parse(t, c.from).To(c.kind)
		got := ""
		if err == nil {
			got = converted.String()
		}
		if got != c.want {
			t.Errorf("%s to %s: got %v, %v; want %s", c.from, c.kind, got, err, c.want)
		}
	}
}

func TestAFloatFromJSONIsReadAsStrconvReadsIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	texts := []string{"-0.0", "0.1", "1e3", "-2.5E-3", "9999999999999.9", "0.0000000000001"}
	for range 20_000 {
		texts = append(texts, strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(12)), 'f', 1+r.IntN(16), 64))
	}
	for _, text := range texts {
		want, _ := strconv.ParseFloat(text, 64)
		if got := value.RawNumber([]byte(text), false).Float(); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s: got %v", text, got)
		}
	}
}
