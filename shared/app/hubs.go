package app

import (
	"context"
	"slices"
	"strings"

	"sluice/shared/app/generate"
	"sluice/shared/app/host"
	"sluice/shared/app/job"
	"sluice/shared/connect/eventhub/hub"
)

// hubs lists the hubs that the jobs read, and then those that they write.
func (a *App) hubs() []job.Input {
	var read, written []job.Input
	for _, j := range a.Jobs() {
		for _, in := range j.Inputs {
			read = append(read, in.Config)
		}
		for _, out := range j.Outputs {
			if out.Config.Type == job.OutputEventHub {
				written = append(written, job.Input{Hub: strings.ToLower(out.Config.Hub), Connection: out.Config.Connection})
			}
		}
	}
	return append(read, written...)
}

// declareHubs gives each embedded hub the partitions and retention of the input
// that reads it, before an output that writes to it can give the defaults.
func (a *App) declareHubs(jobs []*Compiled) {
	for _, c := range jobs {
		for _, in := range c.Inputs {
			if a.Services.Embedded(in.Config.Connection) {
				_, _ = a.Services.Hub(in.Config) // opens nothing, and so cannot fail
			}
		}
	}
}

// HubNames lists the app's own hubs.
func (a *App) HubNames() []string {
	var names []string
	for _, in := range a.hubs() {
		names = append(names, in.Hub)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Hub returns one of the app's own hubs, and an input that reads it if there is one.
func (a *App) Hub(name string) (hub.Hub, job.Input, error) {
	for _, in := range a.hubs() {
		if strings.EqualFold(in.Hub, name) {
			reading := in
			if in.ConsumerGroup != "" {
				reading.ConsumerGroup = in.RebuildGroup()
			}
			h, err := a.Services.Hub(reading)
			return h, in, err
		}
	}
	return nil, job.Input{}, unknown("hub", name, a.HubNames())
}

// Listeners returns the functions whose hubs are embedded. The real host, or
// `sluice run`, reads the others.
func (a *App) Listeners() ([]host.Listener, error) {
	var listeners []host.Listener
	for _, j := range a.Jobs() {
		for i, in := range j.Inputs {
			if !a.Services.Embedded(in.Config.Connection) {
				continue
			}
			h, err := a.Services.Hub(in.Config)
			if err != nil {
				return nil, err
			}
			if source, ok := h.(host.Source); ok {
				listeners = append(listeners, host.Listener{Function: generate.Trigger(j.Job, i), Source: source})
			}
		}
	}
	return listeners, nil
}

// anySent reports whether an event was ever sent to one of the listeners' hubs.
func anySent(ctx context.Context, listeners []host.Listener) bool {
	for _, l := range listeners {
		ids, _ := l.Source.Partitions(ctx) // the delivery loop reports a hub that cannot be read
		for _, id := range ids {
			if partition, err := l.Source.Partition(ctx, id); err == nil && partition.Last.Sequence >= 0 {
				return true
			}
		}
	}
	return false
}
