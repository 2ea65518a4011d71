package jsonscan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	"sluice/shared/query/value"
)

// asGo reads a value through its accessors into what encoding/json would give.
func asGo(v value.Value) any {
	switch v.Kind() {
	case value.Record:
		fields := map[string]any{}
		for name, field := range v.Fields() {
			fields[name.Text()] = asGo(field)
		}
		return fields
	case value.Array:
		items := []any{}
		for _, item := range v.Elements() {
			items = append(items, asGo(item))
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
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := Parse(text)
		valid := json.Valid(text) && utf8.Valid(text)
		mayBeTooDeep := len(text) >= 2*value.MaxDepth
		if valid != (err == nil) && !mayBeTooDeep {
			t.Fatalf("valid: %v, but Parse gives %v", valid, err)
		}
		if err != nil {
			return
		}

		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !reflect.DeepEqual(asGo(got), want) {
			t.Fatalf("read as %v; want %v, %v", asGo(got), want, err)
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, text); err != nil || got.String() != compact.String() {
			t.Fatalf("written as %s; want %s, %v", got, &compact, err)
		}
	})
}
