package app

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/shared/app/host"
	"sluice/shared/app/job"
	"sluice/shared/connect/blob/blobstore"
	"sluice/shared/connect/eventhub/azurehub"
	"sluice/shared/runtime/stream"
)

// checkpointContainer is the Functions host's, so that either can take over from the other.
const checkpointContainer = "azure-webjobs-eventhub"

// Consume reads every real hub with no Functions host, and ticks, until ctx
// ends. Partitions are claimed as often as it ticks, or every 10 s.
func (a *App) Consume(ctx context.Context, tick time.Duration) error {
	var consumers []azurehub.Consumer
	for _, j := range a.Jobs() {
		for i, in := range j.Inputs {
			if a.Services.Embedded(in.Config.Connection) {
				continue
			}
			consumer, err := a.consumer(j, i, tick)
			if err != nil {
				return fmt.Errorf("job %s, input %s: %w", j.Name, in.Name, err)
			}
			consumers = append(consumers, consumer)
		}
	}
	if consumers == nil {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, consumer := range consumers {
		group.Go(func() error { return consumer.Run(ctx) })
	}
	for ticker := time.NewTicker(tick); ; {
		select {
		case <-ctx.Done():
			return group.Wait()
		case <-ticker.C:
			if err := a.Tick(ctx); err != nil && ctx.Err() == nil {
				a.Log.Error("tick failed", "error", err)
			}
		}
	}
}

func (a *App) consumer(j *Job, i int, tick time.Duration) (azurehub.Consumer, error) {
	in, name := j.Inputs[i].Config, j.Function(i)
	config, err := a.Services.EventHubConfig(in.Connection, in.Hub, in.ConsumerGroup)
	if err != nil {
		return azurehub.Consumer{}, err
	}
	container, err := a.Services.Container(job.DefaultStorageConnection, checkpointContainer)
	if err != nil {
		return azurehub.Consumer{}, err
	}
	blobs, ok := container.(*blobstore.Store)
	if !ok {
		return azurehub.Consumer{}, fmt.Errorf("a real hub's checkpoints are kept in Blob Storage; set %s, if only to an Azurite", job.DefaultStorageConnection)
	}
	return azurehub.Consumer{
		Config: config, Checkpoints: blobs.Client(), MaxBatch: host.MaxBatch, Wait: max(min(j.Pace, tick), 100*time.Millisecond),
		Balance: min(tick, 10*time.Second), Log: a.Log.With("function", name),
		Deliver: func(ctx context.Context, batch *stream.Batch) error {
			f, err := a.Function(name)
			if err != nil {
				return err
			}
			return f.Deliver(ctx, batch)
		},
	}, nil
}
