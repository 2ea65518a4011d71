package engine

import (
	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/engine/anomaly"
	"sluice/shared/query/plan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A detector serves both anomaly functions. It learns from the last historySize
// values that lie within the duration.
type detector struct {
	values   []timed[float64]
	history  anomaly.History
	evidence anomaly.Evidence
}

func (d *detector) learn(t value.Time, x float64) {
	d.values = append(d.values, timed[float64]{t, x})
	d.history.Add(x)
}

func (d *detector) step(a *analytic, now value.Time, args []value.Value) (value.Value, bool, error) {
	if args == nil || args[0].IsNull() {
		return value.Value{}, false, nil
	}
	number, err := aggregate.Number(args[0])
	if err != nil {
		return number, false, err
	}
	size := int(a.Constants[1].Int())
	for ; len(d.values) > size || len(d.values) > 0 && now-d.values[0].time > a.Duration; d.values = d.values[1:] {
		d.history.Remove(d.values[0].item)
	}
	score, unusual := d.judge(a.Analytic, number.Float(), a.Constants[0].Float(), size)
	d.learn(now, number.Float())
	a.verdict = [...]value.Value{
		value.Text("IsAnomaly"), value.Int(value.Bool(unusual).Int()), value.Text("Score"), value.Double(score),
	}
	return value.RecordOf(a.verdict[:]), true, nil
}

func (d *detector) judge(a *plan.Analytic, x, confidence float64, size int) (score float64, unusual bool) {
	if !d.history.Ready(size) {
		d.evidence = anomaly.Evidence{}
		return 1, false
	}
	if a.Function == "AnomalyDetection_ChangePoint" {
		score = d.evidence.Weigh(&d.history, x)
		unusual = score > anomaly.Threshold(confidence, size)
		if unusual {
			// The old level says nothing of the new one, and would only report it again.
			d.values, d.history = nil, anomaly.History{}
		}
		return score, unusual
	}
	switch high, low := d.history.Tails(x); a.Constants[2].Text() {
	case plan.Spikes:
		score = high
	case plan.Dips:
		score = low
	default:
		score = 2 * min(high, low)
	}
	return score, score < 1-confidence/100
}

func (d *detector) encode(dst []byte) []byte {
	dst = wire.AppendInt(wire.AppendFloat(wire.AppendFloat(dst, d.evidence.Up), d.evidence.Down), len(d.values))
	for _, v := range d.values {
		dst = wire.AppendFloat(wire.AppendInt(dst, v.time), v.item)
	}
	return dst
}

func (d *detector) decode(r *wire.Reader) {
	d.evidence = anomaly.Evidence{Up: r.Float(), Down: r.Float()}
	for range r.Count() {
		d.learn(value.Time(r.Int()), r.Float())
	}
}

func (*detector) release() {}
