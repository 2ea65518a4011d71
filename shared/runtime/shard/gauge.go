package shard

// A Gauge follows the size of some operators. To measure them takes time in proportion
// to their size, so it does that only after input in proportion to it too.
type Gauge struct {
	Measure func() int

	size, input int64 // input is the bytes since size was measured
}

// Grow notes some bytes of input, and returns the size as it was last measured. room is the size that matters.
func (g *Gauge) Grow(input int, room int64) int64 {
	g.input += int64(input)
	// A byte of input seldom adds more than ten of state, so the size is at most a third out.
	if g.input > max(g.size, room/16)/32 {
		return g.Remeasure()
	}
	return g.size
}

// Remeasure returns the size now.
func (g *Gauge) Remeasure() int64 {
	g.size = int64(g.Measure())
	g.input = 0
	return g.size
}
