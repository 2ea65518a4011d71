package simulate

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"sluice/shared/query/engine"
	"sluice/shared/runtime/pipeline"
)

// TestAddedInputs redeploys a job with a second input, whose hub has the same
// name as the first one's and a backlog of its own.
func TestAddedInputs(t *testing.T) { forEachSeed(t, runAddedInput) }

func runAddedInput(ctx context.Context, seed uint64) error {
	r := rand.New(rand.NewPCG(seed, 2))
	policy := engine.TimePolicy{Enabled: true}
	old, added := "a", "b"
	if r.IntN(2) == 0 {
		old, added = added, old
	}
	before, err1 := compile("SELECT id INTO o0 FROM "+old, policy)
	after, err2 := compile("SELECT id INTO o0 FROM "+added+" UNION SELECT id FROM "+old, policy)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}

	p := &plan{policy: policy, kinds: []string{pick(r, table, document, push, file)}}
	p.versions = [2]*engine.Program{before, after}
	partitions := pick(r, 1, 2)
	w := newWorld(ctx, r, p, partitions)
	w.makeSmall()
	w.faultRate = pick(r, 0, 0.002, 0.01, 0.03)
	w.adapt = func(config *pipeline.Config, _ caller) {
		for i := range config.Inputs {
			config.Inputs[i].HubName = "events"
			config.Inputs[i].Connection = config.Inputs[i].Name
		}
	}

	for range 100 {
		w.send(added, r.IntN(partitions))
		w.act(-1)
	}
	w.catchUp() // the job has recorded what it reads
	w.version = 1
	w.newInstance()
	for range 100 {
		w.act(-1)
	}
	w.finish()
	return w.verify(false)
}
