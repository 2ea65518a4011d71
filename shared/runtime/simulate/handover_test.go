package simulate

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"sluice/shared/query/engine"
)

// The second event is out of order, and so dropped before it can divide by zero.
// An instance that last saw the partition empty must not judge it by that.
func TestANewOwnerKnowsWhatCameBefore(t *testing.T) {
	policy := engine.TimePolicy{Enabled: true, LateArrival: time.Minute, Drop: true}
	const query = "SELECT SUM(10 / v) AS s INTO o0 FROM a TIMESTAMP BY at GROUP BY TumblingWindow(second, 30)"
	program, err := compile(query, policy)
	if err != nil {
		t.Fatal(err)
	}
	p := &plan{policy: policy, kinds: []string{table}, versions: [2]*engine.Program{program, program}}
	w := newWorld(t.Context(), rand.New(rand.NewPCG(1, 0)), p, 2)
	first, second := w.newInstance(), w.newInstance()
	take := func(owner *process, partition, v int, at time.Time) {
		w.append(w.hubs["a"].partitions[partition], fmt.Appendf(nil, `{"v":%d,"at":%q}`, v, at.Format(time.RFC3339)))
		owner.deliver(0, partition, 1)
		owner.run(-1)
	}

	// To close the other partition's window, second records this one as quiet.
	take(second, 1, 1, w.now)
	w.now = w.now.Add(5 * time.Minute)
	second.start(func() error { return second.pipeline.Tick(w.ctx) }, nil)
	second.run(-1)

	w.now = w.now.Add(time.Minute)
	take(first, 0, 1, w.now)
	take(second, 0, 0, w.now.Add(-time.Second))
	w.finish()
	if err := w.verify(false); err != nil {
		t.Fatal(err)
	}
}
