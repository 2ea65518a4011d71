package azurehub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2/checkpoints"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/cenkalti/backoff/v5"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/kit/cloud"
	"sluice/shared/runtime/stream"
)

// stopTimeout is how long the batches in hand have, once the consumer is told to stop.
const stopTimeout = 20 * time.Second

// A Consumer shares a hub's partitions with the others in its consumer group.
type Consumer struct {
	Config
	Checkpoints *container.Client
	// A batch ends at MaxBatch events, or after Wait.
	MaxBatch int
	Wait     time.Duration
	// Balance is how often partitions are claimed. A dead consumer's are free after six times that.
	Balance time.Duration
	// Deliver is given the same batch until it returns nil.
	Deliver func(context.Context, *stream.Batch) error
	Log     *slog.Logger
}

// Run consumes until ctx ends, and then finishes the batches in hand and gives
// up its partitions. It outlasts an outage, and fails only on a wrong set-up.
func (c Consumer) Run(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := (&Hub{name: c.Hub}).explain(cloud.Plain(c.run(ctx)))
		if errors.Is(err, stream.ErrNotFound) || errors.Is(err, hub.ErrDenied) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(0), c.notify("the consumer stopped, and starts again"))
	if ctx.Err() != nil {
		return nil // it was asked to stop
	}
	return err
}

func (c Consumer) notify(message string, attributes ...any) backoff.RetryOption {
	return backoff.WithNotify(func(err error, _ time.Duration) { c.Log.Error(message, append(attributes, "error", err)...) })
}

func (c Consumer) run(ctx context.Context) error {
	if _, err := c.Checkpoints.Create(ctx, nil); err != nil && !bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
		return fmt.Errorf("the container of checkpoints: %w", err)
	}
	store, err := checkpoints.NewBlobStore(c.Checkpoints, nil)
	if err != nil {
		return err
	}
	client, err := c.NewConsumer()
	if err != nil {
		return backoff.Permanent(err)
	}
	defer closeSoon(client.Close)
	processor, err := azeventhubs.NewProcessor(client, store, &azeventhubs.ProcessorOptions{
		LoadBalancingStrategy: azeventhubs.ProcessorStrategyGreedy, UpdateInterval: c.Balance, PartitionExpirationDuration: 6 * c.Balance,
		StartPositions: azeventhubs.StartPositions{Default: azeventhubs.StartPosition{Earliest: new(true)}}, Prefetch: int32(c.MaxBatch),
	})
	if err != nil {
		return err
	}

	// Receiving stops first, then delivering, and the processor last: it closes the links.
	receiving, stopReceiving := context.WithCancel(ctx)
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(receiving, func() { time.AfterFunc(stopTimeout, stopWorking) })
	var partitions sync.WaitGroup
	done := make(chan struct{})
	go func() {
		defer close(done)
		for p := processor.NextPartitionClient(receiving); p != nil; p = processor.NextPartitionClient(receiving) {
			partitions.Go(func() {
				defer closeSoon(p.Close)
				if err := c.consume(receiving, working, p); receiving.Err() == nil && !isTaken(err) {
					c.Log.Error("could not read the partition", "partition", p.PartitionID(), "error", cloud.Plain(err))
				}
			})
		}
		partitions.Wait()
		stopWorking()
	}()
	err = processor.Run(working)
	stopReceiving()
	<-done
	return err
}

func (c Consumer) consume(receiving, working context.Context, p *azeventhubs.ProcessorPartitionClient) error {
	for {
		wait, cancel := context.WithTimeout(receiving, c.Wait)
		received, err := p.ReceiveEvents(wait, c.MaxBatch, nil)
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if len(received) == 0 {
			continue
		}
		batch := &stream.Batch{Hub: c.Hub, Partition: p.PartitionID(), Events: make([]stream.Event, len(received))}
		for i, data := range received {
			batch.Events[i] = EventOf(data)
		}
		deliver := func() (struct{}, error) { return struct{}{}, c.Deliver(working, batch) }
		if _, err := backoff.Retry(working, deliver, backoff.WithMaxElapsedTime(0), c.notify("the batch waits", "partition", batch.Partition)); err != nil {
			return err
		}
		if err := p.UpdateCheckpoint(working, received[len(received)-1], nil); err != nil {
			c.Log.Warn("no checkpoint was written, so the batch may come again", "partition", batch.Partition, "error", cloud.Plain(err))
		}
	}
}

// isTaken reports whether another consumer has the partition.
func isTaken(err error) bool {
	sdk, ok := errors.AsType[*azeventhubs.Error](err)
	return ok && sdk.Code == azeventhubs.ErrorCodeOwnershipLost
}

func closeSoon(closeIt func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = closeIt(ctx) // nothing is lost with a link that only reads
}

// CheckGroup returns [stream.ErrNotFound] if the consumer group is missing. It
// reads no event, and takes the partition from no one.
func (h *Hub) CheckGroup(ctx context.Context, partition string) error {
	client, err := h.consumer.NewPartitionClient(partition, &azeventhubs.PartitionClientOptions{StartPosition: azeventhubs.StartPosition{Latest: new(true)}})
	if err != nil {
		return h.explain(err)
	}
	defer closeSoon(client.Close)
	wait, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err = client.ReceiveEvents(wait, 1, nil); errors.Is(err, context.DeadlineExceeded) || isTaken(err) {
		return nil
	}
	return h.explain(err)
}
