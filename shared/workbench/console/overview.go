package console

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"sluice/shared/app"
	"sluice/shared/query/engine"
	"sluice/shared/runtime/status"
)

// rateSpan is how far back a rate looks.
const rateSpan = 5 * time.Second

// A statusCache lets every tab share one reading of the store, and keeps a few
// to take rates from.
type statusCache struct {
	fresh time.Duration

	mu       sync.Mutex
	readings []reading
}

type reading struct {
	*app.Status
	at time.Time
}

func (r reading) job(name string) *status.Job {
	for _, j := range r.Jobs {
		if j.Job == name {
			return j
		}
	}
	return &status.Job{Healthy: true} // it was added a moment ago
}

// status returns the newest reading, and one from about rateSpan before.
func (c *Console) status(ctx context.Context) (now, before reading) {
	s := &c.statuses
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.readings) == 0 || time.Since(s.readings[len(s.readings)-1].at) >= s.fresh {
		// The reading is shared, so one tab's leaving must not spoil it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		s.readings = append(s.readings, reading{c.app.Status(ctx), time.Now()})
	}
	for len(s.readings) > 2 && time.Since(s.readings[1].at) >= rateSpan {
		s.readings = s.readings[1:]
	}
	return s.readings[len(s.readings)-1], s.readings[0]
}

type jobDiagram struct {
	*status.Job
	Name     string
	Flowing  bool
	Hubs     []hubNode
	Branches []branch
}

type hubNode struct {
	Name        string
	Partitions  int
	Events, Lag int64
	Rate        float64
}

type branch struct {
	status.Output
	Steps   []stepNode
	Rows    int64
	Rate    float64
	Counted bool // a deployed app does not record the rows of a direct output
}

type stepNode struct {
	Verb, Detail string
	Merged       bool
}

func (c *Console) overview(r *http.Request, _ *app.Job) (any, error) {
	now, before := c.status(r.Context())
	seconds := max(now.at.Sub(before.at).Seconds(), 1)
	var diagrams []jobDiagram
	for _, j := range c.app.Jobs() {
		d := jobDiagram{Job: now.job(j.Name), Name: j.Name}
		for _, in := range j.Inputs {
			node := hubNodeOf(d.Job, in.Name)
			node.Name = in.Config.Hub
			node.Rate = float64(node.Events-hubNodeOf(before.job(j.Name), in.Name).Events) / seconds
			if c.Tap != nil {
				_, node.Rate = c.Tap.input(j.Name, in.Name).rate(time.Now())
			}
			d.Hubs = append(d.Hubs, node)
			d.Flowing = d.Flowing || node.Rate > 0
		}
		for i, out := range d.Outputs {
			b := branch{Output: out, Rows: out.Delivered, Counted: out.Delivered+out.Pending > 0}
			if earlier := before.job(j.Name).Outputs; i < len(earlier) {
				b.Rate = float64(out.Delivered-earlier[i].Delivered) / seconds
			}
			c.describe(&b, j, i)
			d.Branches = append(d.Branches, b)
		}
		diagrams = append(diagrams, d)
	}
	return diagrams, nil
}

// describe gives a branch the steps of the job's output i, and what the tap has seen of it.
func (c *Console) describe(b *branch, j *app.Job, i int) {
	if isCapture := i >= len(j.Program.Statements); isCapture {
		b.Steps = []stepNode{{Verb: "capture", Detail: "raw events as Avro"}}
		b.Counted = true
		return
	}
	b.Steps = stepsOf(j.Program.Statements[i])
	if c.Tap != nil {
		var tapped int64
		tapped, b.Rate = c.Tap.of(j.Name, b.Name).rate(time.Now())
		b.Rows = max(b.Rows, tapped)
		b.Counted = true
	}
}

func hubNodeOf(health *status.Job, input string) (node hubNode) {
	for _, p := range health.Partitions {
		if p.Input == input {
			node.Partitions++
			node.Events += p.Counts.Events
			node.Lag += p.Lag
		}
	}
	return node
}

// stepsOf lists a statement's operators, but for the last, which is the output.
func stepsOf(s *engine.Statement) (steps []stepNode) {
	operators := s.Operators()
	for _, op := range operators[:len(operators)-1] {
		verb, detail, _ := strings.Cut(op.Text, " ")
		if second, rest, _ := strings.Cut(detail, " "); second == "apply" || second == "join" {
			verb, detail = verb+" "+second, rest
		}
		steps = append(steps, stepNode{verb, detail, op.Merged})
	}
	return steps
}
