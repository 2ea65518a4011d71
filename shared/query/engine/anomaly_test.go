package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// These tests measure the figures in docs/reference/anomalies.md. Run them with -v to see those.

// alarms returns the IsAnomaly of a call for each value of a series.
func alarms(t *testing.T, call string, series []float64) (flagged []bool) {
	t.Helper()
	r := newRig(t, "SELECT ("+call+" OVER (LIMIT DURATION(hour, 1))).IsAnomaly AS a FROM s", engine.Options{})
	for i, x := range series {
		r.send(value.Time(i)*second, fmt.Sprintf(`{"v":%v}`, x))
		if i%997 == 0 {
			r.merge = restored(t, r.Statement, nil, r.merge)
		}
	}
	for line := range strings.FieldsSeq(r.advance(value.MaxTime)) {
		flagged = append(flagged, line == `{"a":1}`)
	}
	return flagged
}

// noises have a standard deviation of 1.
var noises = []struct {
	name string
	next func(*rand.Rand) float64
}{{"normal", (*rand.Rand).NormFloat64}, {"exponential", (*rand.Rand).ExpFloat64}}

func noise(next func(*rand.Rand) float64, n int) []float64 {
	r := rand.New(rand.NewPCG(1, 3))
	series := make([]float64, n)
	for i := range series {
		series[i] = 50 + next(r)
	}
	return series
}

func TestSpikesAreFound(t *testing.T) {
	const n, every = 20_000, 200
	for _, kind := range noises {
		for _, confidence := range []float64{95, 99} {
			series := noise(kind.next, n)
			for i := every - 1; i < n; i += every {
				series[i] += float64(6 - 12*(i/every%2)) // a spike and a dip in turn
			}
			found, wrong := 0, 0
			call := fmt.Sprintf("AnomalyDetection_SpikeAndDip(v, %v, 120, 'spikesanddips')", confidence)
			for i, flagged := range alarms(t, call, series) {
				if flagged && i%every == every-1 {
					found++
				} else if flagged {
					wrong++
				}
			}
			falseAlarms := 100 * float64(wrong) / (n - n/every)
			t.Logf("%s noise, confidence %v: %d of %d found, %.2f%% false alarms",
				kind.name, confidence, found, n/every, falseAlarms)
			if found < 90 || falseAlarms > 100-confidence {
				t.Error("too few found, or too many false alarms")
			}
		}
	}
}

func TestLevelShiftsAreFound(t *testing.T) {
	const n, every = 20_000, 400
	const soon = 30 // a later alarm counts as a false one
	const call = "AnomalyDetection_ChangePoint(v, 80, 120)"
	for _, kind := range noises {
		for _, shift := range []float64{2, 4} {
			series := noise(kind.next, n+soon)
			for i := range series {
				series[i] += shift * float64(i/every%2)
			}
			found := map[int]bool{}
			delay, wrong := 0, 0
			for i, flagged := range alarms(t, call, series) {
				followsShift := i >= every && i%every < soon
				if flagged && followsShift && !found[i/every] {
					found[i/every] = true
					delay += i%every + 1
				} else if flagged {
					wrong++
				}
			}
			t.Logf("%s noise, shifts of %v: %d of %d found, after %.1f events on average; "+
				"%d false alarms in %d events",
				kind.name, shift, len(found), n/every, float64(delay)/float64(len(found)), wrong, n)
			if len(found) < 45 || wrong > n/120/5 {
				t.Error("too few found, or too many false alarms")
			}
		}
	}
}

func TestASteadyValueIsNoAnomaly(t *testing.T) {
	series := make([]float64, 300)
	series[250] = 1
	spikes := alarms(t, "AnomalyDetection_SpikeAndDip(v, 95, 120, 'spikesanddips')", series)
	for i, change := range alarms(t, "AnomalyDetection_ChangePoint(v, 80, 120)", series) {
		if change || spikes[i] != (i == 250) {
			t.Errorf("value %d: spike %v, change %v", i, spikes[i], change)
		}
	}
}
