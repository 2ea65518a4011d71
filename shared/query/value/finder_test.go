package value

import (
	"strings"
	"testing"
)

func TestAFinderAnswersAsTheValueDoes(t *testing.T) {
	padding := `"` + strings.Repeat("x", leastListedBytes) + `"`
	values := []Value{
		RawComposite(Array, []byte(`[1, "a", [2], null, `+padding+`]`), true),
		RawComposite(Array, []byte("["+strings.Repeat("0,", maxListed)+"7]"), false),
		RawComposite(Record, []byte(`{"a":1," A ":2,"\u0062":3,"ς":4,"İ":5,"n":null,"p":`+padding+`}`), false),
		ArrayOf([]Value{Int(1), Int(2)}),
		RecordOf([]Value{Text("a"), Int(1)}),
		Int(1),
	}
	var f Finder
	f.Begin()
	defer f.End()
	for _, v := range values {
		for _, i := range []int64{0, 0, -1, 1, 2, 3, 5, maxListed, maxListed + 1} {
			if got, want := f.Index(v, i), v.Index(i); !got.SharesMemory(want) || f.Len(v) != v.Len() {
				t.Errorf("%s at %d: got %s of %d, want %s of %d", v.Brief(), i, got, f.Len(v), want, v.Len())
			}
		}
		for _, name := range []string{"a", "B ", "Σ", "i", "n", "absent"} {
			got, found := f.Lookup(v, name)
			if want, exists := v.Lookup(name); !got.SharesMemory(want) || found != exists {
				t.Errorf("%s at %q: got %s, want %s", v.Brief(), name, got, want)
			}
		}
	}
}
