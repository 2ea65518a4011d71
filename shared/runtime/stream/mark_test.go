package stream

import (
	"reflect"
	"testing"
)

func TestAMarkTellsRepeatsAcrossARecreatedHub(t *testing.T) {
	mark := Mark{}.Take(Position{Sequence: 7, Enqueued: 100})
	recreated := mark.Take(Position{Sequence: 0, Enqueued: 200})
	for _, c := range []struct {
		name    string
		mark    Mark
		at      Position
		repeat  bool
		missing int64
	}{
		{"the first event ever", Mark{}, Position{5, 50}, false, 0},
		{"the last event taken", mark, Position{7, 100}, true, 0},
		{"the next event", mark, Position{8, 100}, false, 0},
		{"an event after a gap", mark, Position{11, 150}, false, 3},
		{"a lower number at a later time", mark, Position{2, 200}, false, 2},
		{"an event of the former hub", recreated, Position{7, 100}, true, 0},
		{"an event of the new hub", recreated, Position{1, 200}, false, 0},
	} {
		repeat, missing := c.mark.Covers(c.at), Consecutive{}.Missing(c.mark, c.at)
		if repeat != c.repeat || missing != c.missing {
			t.Errorf("%s: repeat is %v, and %d are missing", c.name, repeat, missing)
		}
	}
}

func TestAStoredEventKeepsItsBytes(t *testing.T) {
	e := Event{Position: Position{1, 2}, Offset: "o", Properties: []byte("{}"), Body: []byte("b")}
	if got, want := string(AppendEvent(nil, &e)), "\x02\x04\x01o\x00\x02{}\x00\x01b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParseEvent(f *testing.F) {
	f.Add(AppendEvent(nil, &Event{Position: Position{1, 2}, PartitionKey: "k", Body: []byte("{}")}))
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := ParseEvent(data)
		if err != nil {
			return
		}
		again, err := ParseEvent(AppendEvent(nil, &Clone([]Event{e})[0]))
		if err != nil || !reflect.DeepEqual(e, again) {
			t.Errorf("%+v became %+v, %v", e, again, err)
		}
	})
}
