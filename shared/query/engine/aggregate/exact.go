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
	parts []float64  // smallest first
	rare  *big.Float // terms so large or small that floats would overflow or lose them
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
		e.addRare(wide(x))
		return
	}
	kept := e.parts[:0]
	for _, y := range e.parts {
		high := x + y
		yPart := high - x
		if low := (x - (high - yPart)) + (y - yPart); low != 0 {
			kept = append(kept, low)
		}
		x = high
	}
	if x != 0 {
		kept = append(kept, x)
	}
	e.parts = kept
}

func (e *exact) addRare(x *big.Float) {
	if e.rare != nil {
		x.Add(x, e.rare)
	}
	e.rare = x
	if x.Sign() == 0 {
		e.rare = nil
	}
}

// halves splits a whole number into two floats that hold it exactly.
func halves(n int64) (high, low float64) { return float64(n>>32) * (1 << 32), float64(uint32(n)) }

func (e *exact) addProduct(a, b float64) {
	switch x, y := math.Abs(a), math.Abs(b); {
	case x == 0 || y == 0:
	case min(x, y) < smallest || max(x, y) > largest:
		product := wide(a)
		e.addRare(product.Mul(product, wide(b)))
	default:
		product := float64(a * b) // the conversion keeps it from being fused
		e.add(product)
		e.add(math.FMA(a, b, -product))
	}
}

// addAll adds another sum, times a sign.
func (e *exact) addAll(other *exact, sign float64) {
	for _, x := range other.parts {
		e.add(sign * x)
	}
	if other.rare != nil {
		signed := wide(sign)
		e.addRare(signed.Mul(signed, other.rare))
	}
}

func (e *exact) clone() exact { return exact{slices.Clone(e.parts), e.rare} }

func (e *exact) wide() *big.Float {
	total := wide(0)
	if e.rare != nil {
		total.Set(e.rare)
	}
	for _, x := range e.parts {
		total.Add(total, wide(x))
	}
	return total
}

// float rounds the sum to the nearest float, halves to even.
func (e *exact) float() float64 {
	if e.rare != nil {
		f, _ := e.wide().Float64()
		return f
	}
	total := 0.0
	for i, x := range slices.Backward(e.parts) {
		rounded := total + x
		lost := x - (rounded - total)
		total = rounded
		if lost == 0 {
			continue
		}
		// If exactly half a unit was lost, the parts below decide the tie.
		if i > 0 && (lost < 0) == (e.parts[i-1] < 0) {
			if other := total + 2*lost; other-total == 2*lost {
				return other
			}
		}
		break
	}
	return total
}

// over divides the sum, even one that is itself too large for a float.
func (e *exact) over(n float64) float64 {
	if f := e.float(); !math.IsInf(f, 0) {
		return f / n
	}
	total := e.wide()
	f, _ := total.Quo(total, wide(n)).Float64()
	return f
}

func (e *exact) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(e.parts))
	for _, x := range e.parts {
		dst = wire.AppendFloat(dst, x)
	}
	var rare []byte
	if e.rare != nil {
		rare = e.rare.Append(nil, 'p', 0)
	}
	return wire.AppendBytes(dst, rare)
}

func (e *exact) merge(r *wire.Reader) {
	for range r.Count() {
		e.add(r.Float())
	}
	if text := r.Bytes(); len(text) > 0 {
		if rare, ok := wide(0).SetString(string(text)); ok {
			e.addRare(rare)
		} else {
			r.Fail()
		}
	}
}
