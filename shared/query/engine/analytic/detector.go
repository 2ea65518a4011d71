package analytic

import (
	"unsafe"

	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/engine/anomaly"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// The modes of NewSpikeAndDip.
const (
	Spikes        = "spikes"
	Dips          = "dips"
	SpikesAndDips = "spikesanddips"
)

// The fields of the record that a detector gives.
const (
	IsAnomalyField = "IsAnomaly"
	ScoreField     = "Score"
)

// NewSpikeAndDip finds single unusual values. Its constants are the confidence,
// the size of the history and the mode.
func NewSpikeAndDip(*Call) Series { return &detector{judge: judgeSpike} }

// NewChangePoint finds lasting changes of level. Its constants are the confidence
// and the size of the history.
func NewChangePoint(*Call) Series { return &detector{judge: judgeChange} }

func confidenceOf(c *Call) float64 { return c.Constants[0].Float() }
func historySizeOf(c *Call) int    { return int(c.Constants[1].Int()) }
func modeOf(c *Call) string        { return c.Constants[2].Text() }

// A detector judges each value by the latest values within the duration, up to the size of its history.
type detector struct {
	judge    func(d *detector, c *Call, x float64) (score float64, unusual bool)
	values   []timed[float64] // in time order
	history  anomaly.History  // the same values, in order of size
	evidence anomaly.Evidence // of a change
}

func (d *detector) Step(c *Call, now value.Time, args []value.Value) (value.Value, bool, error) {
	if args == nil || args[0].IsNull() {
		return value.Value{}, false, nil
	}
	number, err := aggregate.Number(args[0])
	if err != nil {
		return number, false, err
	}
	size := historySizeOf(c)
	for len(d.values) > size || firstIsExpired(d.values, now, c.Duration) {
		d.history.Remove(d.values[0].item)
		d.values = d.values[1:]
	}

	score, unusual := 1.0, false
	if d.history.Ready(size) {
		score, unusual = d.judge(d, c, number.Float())
	} else {
		d.evidence = anomaly.Evidence{}
	}
	d.learn(now, number.Float())

	c.verdict = [...]value.Value{
		value.Text(IsAnomalyField), value.Int(value.Bool(unusual).Int()),
		value.Text(ScoreField), value.Double(score),
	}
	return value.RecordOf(c.verdict[:]), true, nil
}

func (d *detector) learn(t value.Time, x float64) {
	d.values = append(d.values, timed[float64]{t, x})
	d.history.Add(x)
}

func judgeSpike(d *detector, c *Call, x float64) (score float64, unusual bool) {
	high, low := d.history.Tails(x)
	switch modeOf(c) {
	case Spikes:
		score = high
	case Dips:
		score = low
	default:
		score = 2 * min(high, low)
	}
	return score, score < 1-confidenceOf(c)/100
}

func judgeChange(d *detector, c *Call, x float64) (score float64, unusual bool) {
	score = d.evidence.Weigh(&d.history, x)
	unusual = score > anomaly.Threshold(confidenceOf(c), historySizeOf(c))
	if unusual {
		// Values from the old level would only make it report the same change again.
		d.values = nil
		d.history = anomaly.History{}
	}
	return score, unusual
}

func (d *detector) Encode(dst []byte) []byte {
	dst = wire.AppendFloat(dst, d.evidence.Up)
	dst = wire.AppendFloat(dst, d.evidence.Down)
	dst = wire.AppendInt(dst, len(d.values))
	for _, v := range d.values {
		dst = wire.AppendInt(dst, v.time)
		dst = wire.AppendFloat(dst, v.item)
	}
	return dst
}

func (d *detector) Decode(r *wire.Reader) {
	d.evidence.Up = r.Float()
	d.evidence.Down = r.Float()
	for range r.Count() {
		t := value.Time(r.Int())
		d.learn(t, r.Float())
	}
}

func (*detector) Release() {}

func (d *detector) Size() int {
	const perValue = 32 // with its time, and again in the history
	return int(unsafe.Sizeof(*d)) + cap(d.values)*perValue
}
