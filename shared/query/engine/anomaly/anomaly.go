// Package anomaly scores a value against the values before it.
//
// Microsoft publishes the outline of its two detectors and not their details, so
// these follow the outline and give other scores. docs/reference/anomalies.md has the
// method and its measured rates. Start at [History].
package anomaly

import (
	"math"
	"slices"
)

// A History is the recent values of one series, in order of size.
type History struct {
	sorted []float64
	// Silverman's factor depends only on the number of values, and is slow to compute.
	factor     float64
	factorSize int
}

// Add puts a value in the history.
func (h *History) Add(x float64) {
	i, _ := slices.BinarySearch(h.sorted, x)
	h.sorted = slices.Insert(h.sorted, i, x)
}

// Remove takes out a value that was added.
func (h *History) Remove(x float64) {
	if i, found := slices.BinarySearch(h.sorted, x); found {
		h.sorted = slices.Delete(h.sorted, i, i+1)
	}
}

// learning is how many values a history needs before anything is unusual.
const learning = 10

// Ready reports whether a history that can hold size values has enough to judge by.
func (h *History) Ready(size int) bool { return len(h.sorted) >= max(min(size, learning), 2) }

// bandwidth follows Silverman's rule, on the quartiles so that earlier spikes do
// not hide the next one.
func (h *History) bandwidth() float64 {
	n := len(h.sorted)
	const normalQuartileRange = 1.349 // in standard deviations
	lower, upper := h.sorted[n/4], h.sorted[n-1-n/4]
	// Values are halved first, so that their difference cannot overflow.
	deviation := (upper/2 - lower/2) * (2 / normalQuartileRange)
	if deviation == 0 { // most values are equal, so use the distance from the median
		for _, x := range h.sorted {
			deviation += math.Abs(x/2-h.sorted[n/2]/2) / float64(n)
		}
	}
	if h.factorSize != n {
		h.factorSize = n
		h.factor = 1.06 * math.Pow(float64(n), -0.2)
	}
	const narrowest, widest = 0x1p-1000, math.MaxFloat64 / 8 // Tails divides by it, and multiplies it
	return max(min(deviation*h.factor, widest), narrowest)
}

const (
	reach = 6   // a kernel this many bandwidths from a point lies all on one side of it
	steps = 128 // the entries of kernelTail for each bandwidth
)

// kernelTail is the share of a kernel that lies above a point, by the kernel's
// place from reach below that point to reach above it. A straight line between
// two entries is right to 0.03%, at a tenth of the cost of math.Erfc.
var kernelTail = func() (table [2*reach*steps + 2]float64) {
	for i := range table {
		table[i] = math.Erfc((reach-float64(i)/steps)/math.Sqrt2) / 2
	}
	return table
}()

// Tails returns the chance of a value as high as x, and of one as low, under a
// Gaussian kernel density estimate of the history.
func (h *History) Tails(x float64) (high, low float64) {
	width := h.bandwidth()
	from, _ := slices.BinarySearch(h.sorted, x-reach*width)
	near := h.sorted[from:]
	scale := steps / width
	for i, y := range near {
		// The conversions keep products from being fused, which only some processors do.
		place := float64((y-x)*scale) + reach*steps
		if place > 2*reach*steps {
			high += float64(len(near) - i) // this kernel and the rest lie wholly above x
			break
		}
		if place >= 0 {
			step := int(place)
			slope := kernelTail[step+1] - kernelTail[step]
			high += kernelTail[step] + float64((place-float64(step))*slope)
		}
	}
	high /= float64(len(h.sorted))
	return high, 1 - high
}

// Evidence is the logarithm of two power martingales, which bet that values rank
// high in their history, and that they rank low. Neither falls below its start.
type Evidence struct{ Up, Down float64 }

// Weigh bets on x, and returns the greater martingale. A rank is bounded, so one
// wild value cannot win alone.
func (e *Evidence) Weigh(h *History, x float64) float64 {
	const power = 0.3
	below, _ := slices.BinarySearch(h.sorted, x)
	notAbove, _ := slices.BinarySearch(h.sorted, math.Nextafter(x, math.Inf(1)))
	rank := float64(below+notAbove+1) / float64(2*(len(h.sorted)+1))
	e.Up = max(0, e.Up+math.Log(power)+(power-1)*math.Log(1-rank))
	e.Down = max(0, e.Down+math.Log(power)+(power-1)*math.Log(rank))
	const largestLog = 700 // math.Exp overflows a little above this
	return math.Exp(min(max(e.Up, e.Down), largestLog))
}

// Threshold returns the martingale above which a change is reported. A steady
// series passes it in about 100-confidence percent of stretches of size values.
func Threshold(confidence float64, size int) float64 {
	return float64(max(size, 100)) / (1 - confidence/100)
}
