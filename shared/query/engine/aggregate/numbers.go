package aggregate

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// Number converts v to a finite number whose digits need no more reading.
func Number(v value.Value) (value.Value, error) {
	switch v.Kind() {
	case value.Null:
		return v, nil
	case value.Bigint:
		return value.Int(v.Int()), nil
	case value.Float:
		f := v.Float()
		if math.IsInf(f, 0) || math.IsNaN(f) {
			return v, fmt.Errorf("%s is too large for a float", v.Brief())
		}
		return value.Double(f), nil
	}
	return v.ToNumber()
}

func prepareNumber(args []value.Value) (err error) {
	args[0], err = Number(args[0])
	return err
}

func finite(f float64) (value.Value, error) {
	if math.IsInf(f, 0) {
		return value.Value{}, errors.New("the result is too large for a float")
	}
	return value.Double(f), nil
}

type count int64

func (c *count) add(*function, []value.Value)          { *c++ }
func (c *count) enter(_ *function, part *count)        { *c += *part }
func (c *count) leave(_ *function, part *count)        { *c -= *part }
func (c *count) result(*function) (value.Value, error) { return value.Int(int64(*c)), nil }
func (c *count) encode(dst []byte) []byte              { return wire.AppendInt(dst, *c) }
func (c *count) merge(_ *function, r *wire.Reader)     { *c += count(r.Int()) }

// A sum serves SUM and AVG. Whole numbers add up in 128 bits.
type sum struct {
	count  int64
	high   int64
	low    uint64
	floats *floatSum
}

type floatSum struct {
	exact
	count int64
	room  [1]float64 // for a sum of one part
}

func (s *sum) addWide(high int64, low uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.high += high + int64(carry)
}

func (s *sum) floatPart() *floatSum {
	if s.floats == nil {
		s.floats = new(floatSum)
		s.floats.parts = s.floats.room[:0]
	}
	return s.floats
}

func (s *sum) add(_ *function, args []value.Value) {
	if args[0].Kind() == value.Bigint {
		s.addInt(args[0].Int())
		return
	}
	s.count++
	s.floatPart().count++
	s.floats.add(args[0].Float())
}

func (s *sum) addInt(n int64) {
	s.count++
	s.addWide(n>>63, uint64(n))
}

func (s *sum) enter(_ *function, part *sum) {
	s.count += part.count
	s.addWide(part.high, part.low)
	if part.floats != nil {
		s.floatPart().count += part.floats.count
		s.floats.addAll(&part.floats.exact, 1)
	}
}

func (s *sum) leave(_ *function, part *sum) {
	s.count -= part.count
	s.addWide(^part.high, ^part.low)
	s.addWide(0, 1)
	if part.floats != nil {
		s.floats.count -= part.floats.count
		s.floats.addAll(&part.floats.exact, -1)
	}
}

func (s *sum) result(f *function) (value.Value, error) {
	whole, n := s.floats == nil || s.floats.count == 0, int64(s.low)
	fits := s.high == n>>63
	switch {
	case s.count == 0:
		return value.Value{}, nil
	case f.Function == "SUM" && whole && fits:
		return value.Int(n), nil
	case f.Function == "SUM" && whole:
		return value.Value{}, errors.New("the sum is too large for a bigint; CAST the values to float")
	case whole && fits:
		return value.Double(float64(n) / float64(s.count)), nil
	}
	total := &s.floatPart().exact
	if s.high != 0 || s.low != 0 {
		both := total.clone()
		both.add(float64(s.high) * 0x1p64)
		both.add(float64(s.low>>32) * 0x1p32)
		both.add(float64(uint32(s.low)))
		total = &both
	}
	if f.Function == "SUM" {
		return finite(total.float())
	}
	return finite(total.over(float64(s.count)))
}

func (s *sum) encode(dst []byte) []byte {
	dst = wire.AppendInt(wire.AppendInt(wire.AppendInt(dst, s.count), s.high), int64(s.low))
	if s.floats == nil || s.floats.count == 0 {
		return wire.AppendInt(dst, 0)
	}
	return s.floats.encode(wire.AppendInt(dst, s.floats.count))
}

func (s *sum) merge(_ *function, r *wire.Reader) {
	s.count += r.Int()
	s.addWide(r.Int(), uint64(r.Int()))
	if floats := r.Int(); floats > 0 {
		s.floatPart().count += floats
		s.floats.merge(r)
	}
}

// A spread serves the variances. With exact sums, the textbook formula loses nothing.
type spread struct {
	count        int64
	sum, squares exact
}

func (s *spread) add(_ *function, args []value.Value) {
	s.count++
	x := args[0].Float()
	if args[0].Kind() == value.Bigint && math.Abs(x) >= 1<<53 {
		var low float64
		x, low = halves(args[0].Int())
		s.sum.add(low)
		s.squares.addProduct(2*x, low)
		s.squares.addProduct(low, low)
	}
	s.sum.add(x)
	s.squares.addProduct(x, x)
}

func (s *spread) shift(part *spread, sign int64) {
	s.count += sign * part.count
	s.sum.addAll(&part.sum, float64(sign))
	s.squares.addAll(&part.squares, float64(sign))
}

func (s *spread) enter(_ *function, part *spread) { s.shift(part, 1) }
func (s *spread) leave(_ *function, part *spread) { s.shift(part, -1) }

func (s *spread) result(f *function) (value.Value, error) {
	n := float64(s.count)
	divisor := n * n
	if f.Function == "STDEV" || f.Function == "VAR" {
		divisor = n * (n - 1)
	}
	if divisor == 0 {
		return value.Value{}, nil
	}
	var d exact // n times the sum of squares, less the square of the sum
	if s.sum.rare != nil || s.squares.rare != nil {
		squares, total := s.squares.wide(), s.sum.wide()
		d.addRare(squares.Sub(squares.Mul(squares, wide(n)), total.Mul(total, total)))
	} else {
		for _, x := range s.squares.parts {
			d.addProduct(n, x)
		}
		for _, x := range s.sum.parts {
			for _, y := range s.sum.parts {
				d.addProduct(-x, y)
			}
		}
	}
	if f.Function == "VAR" || f.Function == "VARP" {
		return finite(d.over(divisor))
	}
	return finite(math.Sqrt(d.over(divisor)))
}

func (s *spread) encode(dst []byte) []byte {
	return s.squares.encode(s.sum.encode(wire.AppendInt(dst, s.count)))
}

func (s *spread) merge(_ *function, r *wire.Reader) {
	s.count += r.Int()
	s.sum.merge(r)
	s.squares.merge(r)
}
