package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/hamba/avro/v2/ocf"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

var jsonSeeds = []string{
	`{"a":{"b":[1,-0.5e+3,true,null]},"l":[{"x":"\u00e9\n"},[{"x":2}],{"l":[{"x":false}]}],"A ":"é"}`,
	`{ "a" : { "b" : "\ud83d\ude00\ud83d" } , "l" : [ ] , "a key that is longer than sixteen bytes" : 12345678901234567890 }`,
	"[{'a':1,},\n{\"l\":7}]",
}

// rebuilt reads a value through its accessors into what encoding/json would give.
func rebuilt(v value.Value) any {
	switch v.Kind() {
	case value.Record:
		fields := map[string]any{}
		for name, field := range v.Fields() {
			fields[name.Text()] = rebuilt(field)
		}
		return fields
	case value.Array:
		items := []any{}
		for _, item := range v.Elements() {
			items = append(items, rebuilt(item))
		}
		return items
	case value.String:
		return v.Text()
	case value.Bit:
		return v.Bool()
	case value.Bigint, value.Float:
		return json.Number(v.String())
	default:
		return nil
	}
}

func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range jsonSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if valid := json.Valid(text) && utf8.Valid(text); valid != (err == nil) && len(text) < 2*value.MaxDepth {
			t.Fatalf("valid: %v, but Parse gives %v", valid, err)
		}
		if err != nil {
			return
		}
		var (
			want    any
			compact bytes.Buffer
		)
		std := json.NewDecoder(bytes.NewReader(text))
		std.UseNumber()
		if std.Decode(&want) != nil || json.Compact(&compact, text) != nil || !reflect.DeepEqual(want, rebuilt(v)) || compact.String() != v.String() {
			t.Fatalf("got %s, read as %v; want %v", v, rebuilt(v), want)
		}
	})
}

// One decoder takes every input, so what it has learnt is always stale.
func FuzzSlotsAgainstProject(f *testing.F) {
	for _, seed := range jsonSeeds {
		f.Add([]byte(seed))
	}
	wanted := new(shape.Shape)
	wanted.Slot("a", "b")
	wanted.Slot("l", "x")
	_, element := wanted.Elements("l")
	element.Slot("x")
	element.Elements()
	_, inner := element.Elements("l")
	inner.Slot("x")
	d, want := NewDecoder(wanted, Options{}), make([]value.Value, wanted.Width())
	f.Fuzz(func(t *testing.T, body []byte) {
		events, err := d.Decode(body)
		var wholes []string
		for _, slots := range events {
			wholes = append(wholes, slots[shape.WholeSlot].String())
			if err := wanted.Project(slots[shape.WholeSlot], want); err != nil || fmt.Sprint(want) != fmt.Sprint(slots) || !json.Valid([]byte(slots[shape.WholeSlot].String())) {
				t.Fatalf("got %v; want %v, %v", slots, want, err)
			}
		}
		if fromFile := readAll(t, string(body), Options{Format: JSON}); err == nil && utf8.Valid(body) && !slices.Equal(wholes, fromFile) {
			t.Fatalf("as a body %q, but as a file %q", wholes, fromFile)
		}
	})
}

func FuzzOtherFormats(f *testing.F) {
	f.Add([]byte("Title\n\na;b\n1 ;\" x\n\"\n"))
	f.Add([]byte(avroSample(f, ocf.Null)))
	d := NewDecoder(new(shape.Shape), Options{Format: CSV})
	f.Fuzz(func(t *testing.T, body []byte) {
		events, err := d.Decode(body)
		if fromFile := readAll(t, string(body), d.options); err == nil && packingOf(body, None) == unpacked && utf8.Valid(body) && len(fromFile) != len(events) {
			t.Fatalf("%d events as a body, but as a file %q", len(events), fromFile)
		}
	})
}

func FuzzVectorAgainstPortable(f *testing.F) {
	var every []byte
	for c := range 256 {
		every = append(every, byte(c))
	}
	f.Add(every)
	f.Add(every[:128])
	f.Fuzz(func(t *testing.T, text []byte) {
		blocks := pad(slices.Clone(text))[:(len(text)/blockSize+1)*blockSize]
		got, want := make(stops, len(blocks)/8), make(stops, len(blocks)/8)
		if markBlocks(got, blocks) != markBlocksPortable(want, blocks) || !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}
