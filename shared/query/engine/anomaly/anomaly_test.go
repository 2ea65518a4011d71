package anomaly_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"sluice/shared/query/engine/anomaly"
)

func historyOf(values ...float64) *anomaly.History {
	h := new(anomaly.History)
	for _, x := range values {
		h.Add(x)
	}
	return h
}

func normalHistory(n int) *anomaly.History {
	r := rand.New(rand.NewPCG(1, 2))
	h := new(anomaly.History)
	for range n {
		h.Add(r.NormFloat64())
	}
	return h
}

func TestTailsFollowTheDistribution(t *testing.T) {
	h := normalHistory(5000)
	previous := 1.0
	for x := -4.0; x <= 4; x += 0.25 {
		high, low := h.Tails(x)
		want := math.Erfc(x/math.Sqrt2) / 2
		if math.Abs(high-want) > 0.02 || high > previous || math.Abs(high+low-1) > 1e-12 {
			t.Errorf("at %v the tails are %v and %v; want a high one near %v", x, high, low, want)
		}
		previous = high
	}
}

func TestTailsOfOddHistories(t *testing.T) {
	const huge = math.MaxFloat64
	for _, c := range []struct {
		history *anomaly.History
		x, want float64
	}{
		{historyOf(5, 5, 5, 5), 5, 0.5},
		{historyOf(5, 5, 5, 5), 5.001, 0},
		{historyOf(5, 5, 5, 5), 4.999, 1},
		{historyOf(-huge/2, -huge/2, huge/2, huge/2), 0, 0.5},
	} {
		high, _ := c.history.Tails(c.x)
		if math.IsNaN(high) || math.Abs(high-c.want) > 1e-3 {
			t.Errorf("%v at %v: got %v, want %v", c.history, c.x, high, c.want)
		}
	}
}

func TestRemoveUndoesAdd(t *testing.T) {
	h := historyOf(3, 100, 1, 2, 2)
	h.Tails(0)
	h.Remove(100)
	h.Remove(2)
	got, _ := h.Tails(2.5)
	if want, _ := historyOf(1, 2, 3).Tails(2.5); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAHistoryLearnsBeforeItJudges(t *testing.T) {
	for size, needed := range map[int]int{1: 2, 5: 5, 120: 10} {
		if normalHistory(needed-1).Ready(size) || !normalHistory(needed).Ready(size) {
			t.Errorf("a history of size %d must be ready at exactly %d values", size, needed)
		}
	}
}

func TestEvidenceNeedsARunOfUnusualValues(t *testing.T) {
	const size = 120
	h := normalHistory(size)
	threshold := anomaly.Threshold(80, size)
	for _, wild := range []float64{1e9, -1e9} {
		var e anomaly.Evidence
		for range 1000 {
			e.Weigh(h, 0)
		}
		if e != (anomaly.Evidence{}) {
			t.Errorf("usual values leave the evidence %v", e)
		}
		once := e.Weigh(h, wild)
		e.Weigh(h, wild)
		thrice := e.Weigh(h, wild)
		if once > threshold || thrice <= threshold {
			t.Errorf("%v scores %v and then %v, against the threshold %v", wild, once, thrice, threshold)
		}
	}
}
