package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/shared/app/job"
	"sluice/shared/connect/eventhub/azurehub"
	"sluice/shared/query/value"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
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
		try("input "+in.Name, config.Connection, func(ctx context.Context) error { return j.checkHub(ctx, config) })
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

func (j *Job) checkHub(ctx context.Context, in job.Input) error {
	for _, in.ConsumerGroup = range []string{in.ConsumerGroup, in.RebuildGroup()} {
		h, err := j.Services().Hub(in)
		if err != nil {
			return err
		}
		partitions, err := h.Partitions(ctx)
		azure, isAzure := h.(*azurehub.Hub)
		if err != nil || !isAzure || len(partitions) == 0 {
			return err
		}
		if err = azure.CheckGroup(ctx, partitions[0]); errors.Is(err, stream.ErrNotFound) {
			return fmt.Errorf("hub %s has no consumer group %s; a hub of the Basic tier has only $Default, and cannot be used", in.Hub, in.ConsumerGroup)
		} else if err != nil {
			return err
		}
	}
	return nil
}
