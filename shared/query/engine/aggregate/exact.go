package aggregate

import (
	"math"
	"math/big"
	"slices"

	"sluice/shared/query/wire"
)

// An exact is a sum of floats with no rounding, kept as floats whose bits do not
// overlap (Shewchuk, "Adaptive Precision Floating-Point Arithmetic", 1997).
type exact struct {
	terms   []float64  // smallest first
	extreme *big.Float // the sum of what is too large or too small for terms; mostly nil
}

const (
	// Products of floats between these are exact, with room to add up.
	smallest, largest = 0x1p-400, 0x1p400
	// precision holds any sum of products of floats.
	precision = 4500
)

func wide(f float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(f) }

func (e *exact) add(x float64) {
	if math.Abs(x) > largest*largest {
		e.addExtreme(wide(x))
		return
	}
	kept := e.terms[:0]
	for _, y := range e.terms {
		high := x + y
		yPart := high - x
		low := (x - (high - yPart)) + (y - yPart) // what high lost by rounding
		if low != 0 {
			kept = append(kept, low)
		}
		x = high
	}
	if x != 0 {
		kept = append(kept, x)
	}
	e.terms = kept
}

func (e *exact) addExtreme(x *big.Float) {
	if e.extreme != nil {
		x.Add(x, e.extreme)
	}
	e.extreme = x
	if x.Sign() == 0 {
		e.extreme = nil
	}
}

// halves splits a whole number into two floats that hold it exactly.
func halves(n int64) (high, low float64) { return float64(n>>32) * (1 << 32), float64(uint32(n)) }

func (e *exact) addProduct(a, b float64) {
	x, y := math.Abs(a), math.Abs(b)
	switch {
	case x == 0 || y == 0:
	case min(x, y) < smallest || max(x, y) > largest:
		product := wide(a)
		e.addExtreme(product.Mul(product, wide(b)))
	default:
		product := float64(a * b) // the conversion keeps it from being fused
		e.add(product)
		e.add(math.FMA(a, b, -product)) // what the product lost by rounding
	}
}

// addAll adds another sum, times a sign.
func (e *exact) addAll(other *exact, sign float64) {
	for _, x := range other.terms {
		e.add(sign * x)
	}
	if other.extreme != nil {
		signed := wide(sign)
		e.addExtreme(signed.Mul(signed, other.extreme))
	}
}

func (e *exact) clone() exact { return exact{slices.Clone(e.terms), e.extreme} }

func (e *exact) wide() *big.Float {
	total := wide(0)
	if e.extreme != nil {
		total.Set(e.extreme)
	}
	for _, x := range e.terms {
		total.Add(total, wide(x))
	}
	return total
}

// float rounds the sum to the nearest float, halves to even.
func (e *exact) float() float64 {
	if e.extreme != nil {
		f, _ := e.wide().Float64()
		return f
	}
	total := 0.0
	for i, x := range slices.Backward(e.terms) {
		rounded := total + x
		lost := x - (rounded - total)
		total = rounded
		if lost == 0 {
			continue
		}
		// If exactly half a unit was lost, the terms below decide the tie.
		neighbor := total + 2*lost
		lostHalf := neighbor-total == 2*lost
		if lostHalf && i > 0 && (lost < 0) == (e.terms[i-1] < 0) {
			return neighbor
		}
		break
	}
	return total
}

// divide returns the sum over n, even for a sum that is itself too large for a float.
func (e *exact) divide(n float64) float64 {
	if f := e.float(); !math.IsInf(f, 0) {
		return f / n
	}
	total := e.wide()
	f, _ := total.Quo(total, wide(n)).Float64()
	return f
}

func (e *exact) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(e.terms))
	for _, x := range e.terms {
		dst = wire.AppendFloat(dst, x)
	}
	var extreme []byte
	if e.extreme != nil {
		extreme = e.extreme.Append(nil, 'p', 0)
	}
	return wire.AppendBytes(dst, extreme)
}

func (e *exact) merge(r *wire.Reader) {
	for range r.Count() {
		e.add(r.Float())
	}
	text := r.Bytes()
	if len(text) == 0 {
		return
	}
	extreme, ok := wide(0).SetString(string(text))
	if !ok {
		r.Fail()
		return
	}
	e.addExtreme(extreme)
}
