package sink

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

func TestOnlyAnOlderRowOfTheSameSourceIsKeptOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int { return random.IntN(3) * 255 } // so few values that ties are common
	origin := func() Origin {
		return Origin{
			Source:   []string{"a", "b"}[random.IntN(2)],
			Position: stream.Position{Sequence: int64(number() - 1), Enqueued: value.Time(number() - 1)},
			Part:     number(),
			Index:    number(),
		}
	}
	for range 2000 {
		a, b := origin(), origin()
		order := cmp.Or(cmp.Compare(a.Enqueued, b.Enqueued), cmp.Compare(a.Sequence, b.Sequence),
			cmp.Compare(a.Part, b.Part), cmp.Compare(a.Index, b.Index))
		isOlder := a.Source == b.Source && order < 0
		if Replaces(a.Stamp(), b.Stamp()) == isOlder {
			t.Fatalf("%+v and %+v", a, b)
		}
	}
}

// Ids are stored in users' data, so a release must never change them.
func TestIDsAreStable(t *testing.T) {
	origin := Origin{Source: "hub/0", Position: stream.Position{Sequence: 1, Enqueued: 2}, Part: 3, Index: 4}
	if got := StableID("job/out", origin.Stamp()); got != "04ffd2d79b09bc7643d00ffcce8d14a7" {
		t.Errorf("got %s", got)
	}
}
