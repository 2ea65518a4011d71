package app

import (
	"fmt"
	"slices"
	"time"

	"sluice/shared/query/engine"
)

// An Effect is what a redeploy does to one output.
type Effect string

// The effects.
const (
	Stateless Effect = "has no state"
	Keeps     Effect = "keeps its state"
	Rebuilds  Effect = "is rebuilt from the hub"
	Starts    Effect = "is new"
	Ends      Effect = "is removed"
	Drops     Effect = "no longer has state"
)

// A Change is the effect of a redeploy on one output.
type Change struct {
	Job, Output string
	Effect      Effect
	Lookback    time.Duration // how far back a rebuild reads
	// Loses says that rows would be partial or missing, and why.
	Loses string
}

func (c Change) String() string {
	text := fmt.Sprintf("%s/%s %s", c.Job, c.Output, c.Effect)
	if c.Effect == Rebuilds {
		text += fmt.Sprintf(", from %s before its last row", c.Lookback)
	}
	if c.Loses != "" {
		text += ": " + c.Loses
	}
	return text
}

// Compare says what deploying next over deployed would do, output by output.
func Compare(deployed, next []*Compiled) []Change {
	var changes []Change
	for _, c := range next {
		for _, s := range c.Program.Statements {
			changes = append(changes, compareOutput(c, s, deployed))
		}
	}
	for _, c := range deployed {
		for _, s := range c.Program.Statements {
			if _, kept := findOutput(next, c.Name, c.Output(s).Name); kept == nil {
				changes = append(changes, Change{Job: c.Name, Output: c.Output(s).Name, Effect: Ends})
			}
		}
	}
	return changes
}

func compareOutput(c *Compiled, s *engine.Statement, deployed []*Compiled) Change {
	change := Change{Job: c.Name, Output: c.Output(s).Name, Effect: Stateless}
	oldJob, old := findOutput(deployed, c.Name, change.Output)
	switch {
	case old == nil:
		change.Effect = Starts
	case !s.Stateful && old.Stateful:
		change.Effect, change.Loses = Drops, "the events that its state still holds will give no rows"
	case s.Stateful && old.Stateful && c.Fingerprint(s) == oldJob.Fingerprint(old):
		change.Effect = Keeps
	case s.Stateful:
		change.Effect, change.Lookback = Rebuilds, s.Lookback
		for _, i := range s.Inputs {
			// The hub keeps what the running deployment asked for.
			in := c.Input(i).Config
			for _, before := range oldJob.Inputs {
				if before.Config.Hub == in.Hub {
					in.RetentionDays = min(in.RetentionDays, before.Config.RetentionDays)
				}
			}
			if s.Lookback >= in.Retention() {
				change.Loses = fmt.Sprintf("hub %s keeps events for %s, so its first windows will be partial", in.Hub, in.Retention())
			}
		}
	}
	return change
}

func findOutput(jobs []*Compiled, name, output string) (*Compiled, *engine.Statement) {
	for _, c := range jobs {
		i := slices.IndexFunc(c.Program.Statements, func(s *engine.Statement) bool { return c.Output(s).Name == output })
		if c.Name == name && i >= 0 {
			return c, c.Program.Statements[i]
		}
	}
	return nil, nil
}
