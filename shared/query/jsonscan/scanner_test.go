package jsonscan

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// scanEvent returns the slots of the object that a text starts with.
func scanEvent(s *Scanner, text []byte) ([]value.Value, error) {
	s.Load(slices.Clone(text))
	s.Release()
	slots := make([]value.Value, s.wanted.Width())
	if s.Event(0, slots) == Failed {
		return nil, s.Err()
	}
	return slots, nil
}

func TestAnEventKeepsWhatTheShapeAsksFor(t *testing.T) {
	wanted := new(shape.Shape)
	id := wanted.Slot("ID")
	name := wanted.Slot("user", "Name")
	orders, order := wanted.Elements("orders")
	sku := order.Slot("sku")
	scanner := New(wanted)

	for _, c := range []struct{ event, want string }{
		{
			`{"id":1,"USER":{"name":"a"},"Orders":[{"SKU":1},7,{"x":[],"sku":{ "b":2 }}]}`,
			`1 "a" array 1 null {"b":2}`,
		},
		{`{"orders":[],"user":[{"name":"a"}]," \u0069d ":"x"}`, `"x" null array`},
		{`{"orders":{"sku":1},"user":3}`, `null null record`},
		{`{"id":1,"id":2,"user":{"name":"a"},"user":{}}`, `2 null null`},
		{`{"id":1,"Id":2}`, `line 1, column 1: the fields "id" and "Id" have one name to a query, which ignores case`},
	} {
		slots, err := scanEvent(&scanner, []byte(c.event))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(slots[id], slots[name], slots[orders].Kind())
			for element := range slices.Chunk(slots[orders].Items(), order.Width()) {
				got += " " + element[sku].String()
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.event, got, c.want)
		}
	}
}

func TestKeysThatAreDataAreNotAllLearnt(t *testing.T) {
	wanted := new(shape.Shape)
	slot := wanted.Slot("b", "c")
	scanner := New(wanted)
	for i := range 3 * maxSteps {
		// Each event has keys of its own, and up to 200 spaces before the key that is kept.
		event := fmt.Appendf(nil, `{"k%d":[{"x%[1]d":{}}]%*s,"b":{"c":%[1]d}}`, i, i%200, "")
		slots, err := scanEvent(&scanner, event)
		if err != nil || slots[slot].Int() != int64(i) {
			t.Fatalf("event %d: %v, %v", i, slots, err)
		}
	}
	if scanner.learnt > maxSteps+10 {
		t.Errorf("learnt %d steps", scanner.learnt)
	}
}

var seeds = []string{
	`{"a":{"b":[1,-0.5e+3,true,null]},"l":[{"x":"\u00e9\n"},[{"x":2}],{"l":[{"x":false}]}],"A ":"é"}`,
	`{ "a" : { "b" : "\ud83d\ude00\ud83d" } , "l" : [ ] , "a key of more than 16 bytes" : 12345678901234567890 }`,
	`{"l":7,}`,
}

// One scanner takes every input, so its predictions are often wrong. It takes
// each input twice, so they are often right too.
func FuzzSlotsAgainstProject(f *testing.F) {
	for _, seed := range seeds {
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
	scanner := New(wanted)

	f.Fuzz(func(t *testing.T, text []byte) {
		if len(text) == 0 || text[0] != '{' {
			return
		}
		for range 2 {
			got, err := scanEvent(&scanner, text)
			if err != nil {
				continue
			}
			event := got[shape.WholeSlot]
			if !json.Valid([]byte(event.String())) {
				t.Fatalf("accepted %s", event)
			}
			want := make([]value.Value, wanted.Width())
			err = wanted.Project(event, want)
			if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("got %v; want %v, %v", got, want, err)
			}
		}
	})
}
