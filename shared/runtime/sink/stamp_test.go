package sink

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// eachPair yields origins with so few values that ties are common, and how their ages compare.
func eachPair(yield func(a, b Origin, order int)) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int { return []int{0, 255, 250_000}[random.IntN(3)] }
	origin := func() Origin {
		return Origin{
			Source:   []string{"a/0", "a/1", "b/0", "merge", "merge/0"}[random.IntN(5)],
			Position: stream.Position{Sequence: int64(number() - 1), Enqueued: value.Time(number() - 1)},
			Part:     number(),
			Index:    number(),
		}
	}
	for range 10000 {
		a, b := origin(), origin()
		yield(a, b, cmp.Or(cmp.Compare(a.Enqueued, b.Enqueued), cmp.Compare(a.Sequence, b.Sequence),
			cmp.Compare(a.Part, b.Part), cmp.Compare(a.Index, b.Index)))
	}
}

func TestOnlyAnOlderRowOfTheSameJobAndInputIsKeptOut(t *testing.T) {
	eachPair(func(a, b Origin, order int) {
		replaces := Replaces(a.Stamp("job/x"), b.Stamp("job/y"))
		want := order >= 0
		switch sameInput := strings.TrimRight(a.Source, "01") == strings.TrimRight(b.Source, "01"); {
		case !sameInput:
			want = true
		case order == 0 && a.Source != b.Source:
			want = !Replaces(b.Stamp("job/y"), a.Stamp("job/x")) // a tie has one winner, whichever comes first
		}
		if replaces != want {
			t.Fatalf("got %t for %+v over %+v", replaces, a, b)
		}
		if !Replaces(a.Stamp("job/x"), b.Stamp("other/x")) {
			t.Fatalf("%+v does not replace another job's %+v", a, b)
		}
	})
}

func TestAStampOfVersion1KeepsOutOnlyAnOlderRowOfItsPartition(t *testing.T) {
	eachPair(func(a, b Origin, order int) {
		isOlder := a.Source == b.Source && order < 0
		if Replaces(a.Stamp("job/x"), b.Text()) == isOlder {
			t.Fatalf("%+v and %+v", a, b)
		}
	})
}

// Version 0.1.0 compares whole stamps, if their first 16 characters are equal.
func TestAnInstanceOfTheFirstReleaseCanTellTheAgeOfAnEvent(t *testing.T) {
	eachPair(func(a, b Origin, order int) {
		incoming, stored := a.Text(), b.Stamp("job/x")
		replaces := stored[:16] != incoming[:16] || stored <= incoming
		isOlder := a.Source == b.Source && order < 0
		if a.Position != b.Position && replaces == isOlder {
			t.Fatalf("%+v and %+v", a, b)
		}
	})
}

// Ids and stamps are stored in users' data, so a release must never change them.
func TestIDsAndStampsAreStable(t *testing.T) {
	origin := Origin{Source: "hub/0", Position: stream.Position{Sequence: 1, Enqueued: 2}, Part: 3, Index: 4}
	if got := StableID("job/out", origin.Text()); got != "04ffd2d79b09bc7643d00ffcce8d14a7" {
		t.Errorf("got the id %s", got)
	}
	if got := origin.Stamp("job/out"); got != "9a1c94c2392e65ab800000000000000280000000000000012DSURK0000300004" {
		t.Errorf("got the stamp %s", got)
	}
}
