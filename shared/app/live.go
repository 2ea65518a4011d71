package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/shared/hub"
	"sluice/shared/pipeline"
	"sluice/shared/store"
	"sluice/shared/value"
)

// A Probe is one connection that was tried.
type Probe struct {
	What     string
	Embedded bool
	Err      error
}

// CheckLive tries each of the job's connections. It sends no event and writes no row.
func (j *Job) CheckLive(ctx context.Context) []Probe {
	var probes []Probe
	try := func(what, connection string, do func(ctx context.Context) error) {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		probes = append(probes, Probe{j.Name + ": " + what, connection != "" && j.app.Services.Embedded(connection), do(ctx)})
	}
	p := j.Pipeline
	try("the store of state and dead letters", j.app.Services.StateConnection(), func(ctx context.Context) error {
		name := pipeline.Prefix(j.Name) + "/probe"
		if err := p.Store.Create(ctx, name, nil); err != nil && !errors.Is(err, store.ErrExists) {
			return err
		}
		return p.Store.Delete(ctx, name)
	})
	for i, in := range p.Inputs {
		config := j.Input(i).Config
		try("input "+in.Name, config.Connection, func(ctx context.Context) error { return checkHub(ctx, in, config.RebuildGroup()) })
		if in.Capture != nil {
			try("capture of "+in.Name, config.Capture.Connection, in.Capture.Check)
		}
	}
	for i, reference := range j.Program.References {
		try("reference "+reference.Name, j.References[j.References.Index(reference.Name)].Config.Connection, func(ctx context.Context) error {
			_, err := p.References.Table(ctx, i, value.TimeOf(p.Now()))
			return err
		})
	}
	for _, out := range p.Outputs {
		try("output "+out.Name, j.Outputs[j.Outputs.Index(out.Name)].Config.Connection, out.Sink.Check)
	}
	return probes
}

func checkHub(ctx context.Context, in pipeline.Input, group string) error {
	partitions, err := in.Hub.Partitions(ctx)
	if err != nil {
		return err
	}
	if _, err = in.Hub.Read(ctx, partitions[0], hub.Start{}, 1); errors.Is(err, hub.ErrNotFound) {
		return fmt.Errorf("hub %s has no consumer group %s; a hub of the Basic tier has only $Default, and cannot be used", in.HubName, group)
	}
	return err
}
