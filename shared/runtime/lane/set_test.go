package lane_test

import (
	"strings"
	"testing"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
	"sluice/shared/testkit/stagetest"
)

const (
	west = "SELECT v INTO o FROM west"
	both = "SELECT v INTO o FROM east UNION SELECT v FROM west"
)

// forgetSources makes the job's state as version 0.1.0 stored it.
func forgetSources(t *testing.T, p *stagetest.Process) {
	err := p.Commits.Update(t.Context(), func(next *state.Entry) error {
		next.Merge.Generation.Sources = nil
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func addEast(r *stagetest.Rig, westHub *stagetest.Hub) *stagetest.Process {
	r.Deploy(both, stagetest.Cursor())
	eastHub := stagetest.NewHub(2)
	eastHub.Add(0, value.TimeOf(r.Now())-1, "{}")
	r.Job.Inputs = []flow.Input{
		{Name: "east", HubName: "h", Connection: "East", Hub: eastHub},
		{Name: "west", HubName: "h", Connection: "West", Hub: westHub},
	}
	return r.Start("b")
}

func TestInOlderStateAnInputIsKnownByItsLastEvent(t *testing.T) {
	r := stagetest.New(t, west, stagetest.Cursor())
	old := r.Start("a")
	old.Accept(0, r.Send(0, "{}"))
	forgetSources(t, old)

	sources, err := addEast(r, r.Hub).Lanes.Sources(t.Context())
	if err != nil || sources[0].Name != "h@east" || sources[1].Name != "h" {
		t.Errorf("got %+v, %v", sources, err)
	}

	// Once the event has expired, there is no telling.
	_, err = addEast(r, stagetest.NewHub(2)).Lanes.Sources(t.Context())
	if err == nil || !strings.Contains(err.Error(), "run this version once with the job as it was") {
		t.Errorf("got %v", err)
	}
	r.Deploy(west, stagetest.Cursor())
	r.Start("c").Heads()
	if _, err := addEast(r, stagetest.NewHub(2)).Lanes.Sources(t.Context()); err != nil {
		t.Errorf("after that: %v", err)
	}
}

func TestRowsThatARemovedInputLeftQueuedAreDelivered(t *testing.T) {
	out := stagetest.Files(time.Hour)
	r := stagetest.New(t, west, out)
	r.Start("a").Accept(0, r.Send(0, `{"v":1}`))

	r.Deploy("SELECT v, 2 AS w INTO o FROM other", out)
	r.Job.Inputs[0].HubName = "another"
	p := r.Start("b")
	p.Heads()
	retired, err := p.Lanes.Retired(t.Context(), &p.Commits.Head().Merge.Generation)
	r.Must(err)
	for _, head := range retired {
		r.Must(p.Outboxes.OfLane(head.Lane).Deliver(t.Context()).Wait(t.Context()))
	}
	out.Want(t, `{"v":1}`)
}
