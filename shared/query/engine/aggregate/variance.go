package aggregate

import (
	"math"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// Var is the variance of a sample.
func Var(call Call) *Function { return newVariance(call, (*moments).sampleVariance) }

// VarP is the variance of a population.
func VarP(call Call) *Function { return newVariance(call, (*moments).populationVariance) }

// Stdev is the standard deviation of a sample.
func Stdev(call Call) *Function { return newVariance(call, rootOf((*moments).sampleVariance)) }

// StdevP is the standard deviation of a population.
func StdevP(call Call) *Function { return newVariance(call, rootOf((*moments).populationVariance)) }

// A statistic is a result of some moments. It reports false if there are too few values.
type statistic func(*moments) (float64, bool)

func rootOf(variance statistic) statistic {
	return func(m *moments) (float64, bool) {
		x, defined := variance(m)
		return math.Sqrt(x), defined
	}
}

func newVariance(call Call, of statistic) *Function {
	result := func(m *moments, _ *Function) (value.Value, error) {
		x, defined := of(m)
		if !defined {
			return value.Value{}, nil
		}
		return finite(x)
	}
	return &Function{Call: call, states: statesOf(result), prepare: prepareNumber}
}

// moments is the state of a variance. With exact sums, the textbook formula loses nothing.
type moments struct {
	count        int64
	sum, squares exact
}

func (m *moments) add(_ *Function, args []value.Value) {
	m.count++
	x := args[0].Float()
	if args[0].Kind() == value.Bigint && math.Abs(x) >= 1<<53 {
		// A float would round this number, so it is added as x+low.
		var low float64
		x, low = halves(args[0].Int())
		m.sum.add(low)
		m.squares.addProduct(2*x, low)
		m.squares.addProduct(low, low)
	}
	m.sum.add(x)
	m.squares.addProduct(x, x)
}

func (m *moments) addAll(part *moments, sign int64) {
	m.count += sign * part.count
	m.sum.addAll(&part.sum, float64(sign))
	m.squares.addAll(&part.squares, float64(sign))
}

func (m *moments) enter(_ *Function, part *moments) { m.addAll(part, 1) }
func (m *moments) leave(_ *Function, part *moments) { m.addAll(part, -1) }

func (m *moments) sampleVariance() (float64, bool)     { return m.variance(m.count - 1) }
func (m *moments) populationVariance() (float64, bool) { return m.variance(m.count) }

// variance is (n * squares - sum * sum) / (n * degrees), where degrees are those of freedom.
func (m *moments) variance(degrees int64) (float64, bool) {
	n := float64(m.count)
	divisor := n * float64(degrees)
	if divisor == 0 {
		return 0, false
	}
	var numerator exact
	if m.sum.extreme != nil || m.squares.extreme != nil {
		squares, sum := m.squares.wide(), m.sum.wide()
		squares.Mul(squares, wide(n))
		sum.Mul(sum, sum)
		numerator.addExtreme(squares.Sub(squares, sum))
		return numerator.divide(divisor), true
	}
	for _, x := range m.squares.terms {
		numerator.addProduct(n, x)
	}
	for _, x := range m.sum.terms {
		for _, y := range m.sum.terms {
			numerator.addProduct(-x, y)
		}
	}
	return numerator.divide(divisor), true
}

func (m *moments) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, m.count)
	dst = m.sum.encode(dst)
	return m.squares.encode(dst)
}

func (m *moments) merge(_ *Function, r *wire.Reader) {
	m.count += r.Int()
	m.sum.merge(r)
	m.squares.merge(r)
}
