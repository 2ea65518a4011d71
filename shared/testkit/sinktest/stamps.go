package sinktest

import (
	"math/rand/v2"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// A Contest is a row that comes to a key which holds another.
type Contest struct {
	Stored   string // a stamp of either version, or text that is none
	Incoming sink.Origin
}

// Contests returns cases for a sink that does [sink.Replaces] in another language than Go.
// Their origins have so few values that ties are common.
func Contests(output string) (contests []Contest) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int { return []int{0, 170}[random.IntN(2)] }
	origin := func() sink.Origin {
		return sink.Origin{
			Source:   []string{"a/0", "a/1", "b/0"}[random.IntN(3)],
			Position: stream.Position{Sequence: int64(number()), Enqueued: Epoch + value.Time(number())},
			Part:     number(),
			Index:    number(),
		}
	}
	for range 500 {
		stored := origin()
		for _, stamp := range []string{stored.Text(), stored.Stamp(output), stored.Stamp("another/job"), "", "zz"} {
			contests = append(contests, Contest{stamp, origin()})
		}
	}
	return contests
}
