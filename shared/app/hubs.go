package app

import (
	"context"
	"slices"
	"strings"

	"sluice/shared/generate"
	"sluice/shared/host"
	"sluice/shared/hub"
	"sluice/shared/job"
)

// HubNames lists the hubs that the jobs read.
func (a *App) HubNames() []string {
	var names []string
	for _, j := range a.Jobs() {
		for _, in := range j.Inputs {
			names = append(names, in.Config.Hub)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Hub returns one of the app's own hubs, and an input that reads it.
func (a *App) Hub(name string) (hub.Hub, job.Input, error) {
	for _, j := range a.Jobs() {
		for _, in := range j.Inputs {
			if strings.EqualFold(in.Config.Hub, name) {
				reading := in.Config
				reading.ConsumerGroup = reading.RebuildGroup()
				h, err := a.Services.Hub(reading)
				return h, in.Config, err
			}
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
