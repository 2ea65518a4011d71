// Package azurehub is the hub on Azure Event Hubs, over AMQP.
package azurehub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/Azure/go-amqp"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/kit/cloud"
	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// Config names a hub, by a connection string or else by namespace and credential.
type Config struct {
	ConnectionString string
	Namespace        string // fully qualified
	Credential       azcore.TokenCredential
	Hub              string
	ConsumerGroup    string // $Default if empty
}

// The host retries a failed batch, so the SDK's own retries are kept short.
var retries = azeventhubs.RetryOptions{MaxRetries: 2, RetryDelay: 500 * time.Millisecond, MaxRetryDelay: 4 * time.Second}

// name returns the hub as the SDK wants it: a connection string may hold it already.
func (c Config) name() (string, error) {
	switch entity := cloud.Fields(c.ConnectionString)["entitypath"]; {
	case entity == "":
		return c.Hub, nil
	case !value.SameName(entity, c.Hub):
		return "", fmt.Errorf("the connection string is for the hub %s, and the job names %s", entity, c.Hub)
	}
	return "", nil
}

// NewConsumer returns the SDK's client for the hub and consumer group. It dials nothing.
func (c Config) NewConsumer() (*azeventhubs.ConsumerClient, error) {
	group, options := cmp.Or(c.ConsumerGroup, azeventhubs.DefaultConsumerGroup), &azeventhubs.ConsumerClientOptions{RetryOptions: retries}
	if c.ConnectionString == "" {
		return azeventhubs.NewConsumerClient(c.Namespace, c.Hub, group, c.Credential, options)
	}
	name, err := c.name()
	if err != nil {
		return nil, err
	}
	client, err := azeventhubs.NewConsumerClientFromConnectionString(c.ConnectionString, name, group, options)
	return client, unquoted(err)
}

func (c Config) newProducer() (*azeventhubs.ProducerClient, error) {
	options := &azeventhubs.ProducerClientOptions{RetryOptions: retries}
	if c.ConnectionString == "" {
		return azeventhubs.NewProducerClient(c.Namespace, c.Hub, c.Credential, options)
	}
	name, err := c.name()
	if err != nil {
		return nil, err
	}
	client, err := azeventhubs.NewProducerClientFromConnectionString(c.ConnectionString, name, options)
	return client, unquoted(err)
}

// unquoted replaces a parser's error, which can quote the key.
func unquoted(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("the connection string must be Endpoint=sb://...;SharedAccessKeyName=...;SharedAccessKey=<key>")
}

// Hub implements [hub.Hub].
type Hub struct {
	name     string
	producer *azeventhubs.ProducerClient
	consumer *azeventhubs.ConsumerClient

	mu      sync.Mutex
	readers map[string]*reader // by partition: the link of the last Read, if it is idle
}

// New dials nothing.
func New(config Config) (*Hub, error) {
	producer, err := config.newProducer()
	if err != nil {
		return nil, err
	}
	consumer, err := config.NewConsumer()
	if err != nil {
		return nil, err
	}
	return &Hub{name: config.Hub, producer: producer, consumer: consumer, readers: map[string]*reader{}}, nil
}

const closeTimeout = 5 * time.Second

// Close closes the connections, and their links with them.
func (h *Hub) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return errors.Join(h.producer.Close(ctx), h.consumer.Close(ctx))
}

// Partitions implements [hub.Hub].
func (h *Hub) Partitions(ctx context.Context) ([]string, error) {
	properties, err := h.consumer.GetEventHubProperties(ctx, nil)
	return properties.PartitionIDs, h.explain(err)
}

// Partition implements [hub.Hub].
func (h *Hub) Partition(ctx context.Context, id string) (stream.Partition, error) {
	p, err := h.consumer.GetPartitionProperties(ctx, id, nil)
	if err != nil {
		return stream.Partition{}, h.explain(err)
	}
	found := stream.Partition{Empty: p.IsEmpty, First: max(p.BeginningSequenceNumber, 0), Last: stream.Position{Sequence: p.LastEnqueuedSequenceNumber}}
	if found.Last.Sequence >= 0 {
		found.Last.Enqueued = value.TimeOf(p.LastEnqueuedOn)
	}
	if found.Empty {
		found.First = found.Last.Sequence + 1
	}
	return found, nil
}

// Send implements [hub.Hub]. If a message is too large, none is sent.
func (h *Hub) Send(ctx context.Context, route hub.Route, messages []hub.Message) error {
	batches, err := h.pack(ctx, route, messages)
	for i := 0; err == nil && i < len(batches); i++ {
		err = h.producer.SendEventDataBatch(ctx, batches[i], nil)
	}
	return h.explain(err)
}

func (h *Hub) pack(ctx context.Context, route hub.Route, messages []hub.Message) ([]*azeventhubs.EventDataBatch, error) {
	options := &azeventhubs.EventDataBatchOptions{}
	if route.Partition != "" {
		options.PartitionID = &route.Partition
	} else if route.Key != "" {
		options.PartitionKey = &route.Key
	}
	var batches []*azeventhubs.EventDataBatch
	for len(messages) > 0 {
		batch, err := h.producer.NewEventDataBatch(ctx, options)
		for err == nil && len(messages) > 0 {
			event := &azeventhubs.EventData{Body: messages[0].Body, Properties: hub.PropertyMap(messages[0].Properties)}
			if err = batch.AddEventData(event, nil); err == nil {
				messages = messages[1:]
			}
		}
		if err != nil && (!errors.Is(err, azeventhubs.ErrEventDataTooLarge) || batch.NumEvents() == 0) {
			return nil, err
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

func (h *Hub) explain(err error) error {
	if err == nil {
		return nil
	}
	var condition amqp.ErrCond
	if remote, ok := errors.AsType[*amqp.Error](err); ok {
		condition = remote.Condition
	}
	status := 0
	if answered := (interface{ RPCCode() int })(nil); errors.As(err, &answered) {
		status = answered.RPCCode()
	}
	sdk, _ := errors.AsType[*azeventhubs.Error](err)
	switch {
	case errors.Is(err, azeventhubs.ErrEventDataTooLarge) || condition == amqp.ErrCondMessageSizeExceeded:
		err = hub.ErrTooLarge
	case status == 404 || condition == amqp.ErrCondNotFound || condition == "com.microsoft:argument-out-of-range":
		err = fmt.Errorf("%w: %w", stream.ErrNotFound, err)
	case status == 401 || sdk != nil && sdk.Code == azeventhubs.ErrorCodeUnauthorizedAccess:
		err = fmt.Errorf("%w: %w", hub.ErrDenied, err)
	}
	return fmt.Errorf("hub %s: %w", h.name, err)
}
