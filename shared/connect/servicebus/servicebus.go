// Package servicebus sends rows to a Service Bus queue or topic, one row a
// message, through the REST API.
//
// A row's stable id is its message id, so an entity with duplicate detection
// drops repeats. [Service] holds the row checks, and [New] is the way to the service.
package servicebus

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/kit/rest"
	"sluice/shared/runtime/sink"
)

// Scope is that of an Entra token for Service Bus.
const Scope = "https://servicebus.azure.net/.default"

// The Standard tier takes 256 KB in a message or a batch. Its answer to more is
// the same 403 as for a full queue, so the size is checked here.
const (
	batchBytes   = 192 << 10
	messageBytes = 250 << 10
)

// Config describes one output.
type Config struct {
	Output          string // "job/output"
	Entity          string // the queue or topic
	PartitionKey    string // also the session id
	PropertyColumns []string
	Selected        sink.Selection
}

// Service returns the checks that make a message of a row.
func Service(c Config) sink.Service {
	format := sink.MessageFormat{PartitionKey: c.PartitionKey, PropertyColumns: c.PropertyColumns, MaxBytes: messageBytes}
	return sink.Service{
		Output: c.Output, Fault: format.Admit(c.Selected), Encode: format.Encode,
		Traits: sink.Traits{Delivery: sink.Cursor, MaxRows: 500, MaxBytes: batchBytes},
	}
}

// A Key is a shared access policy. The zero Key leaves signing in to the client.
type Key struct{ Name, Secret string }

type transport struct {
	client *rest.Client
	key    Key
	entity string
}

// New returns the transport to an entity of the namespace that client calls.
func New(client *rest.Client, key Key, config Config) sink.Transport {
	return &transport{client, key, config.Entity}
}

func (*transport) Limits() sink.Limits {
	return sink.Limits{Items: 100, Bytes: batchBytes, Overhead: 384, Parallel: 8}
}

type message struct {
	Body             string
	BrokerProperties brokerProperties
	UserProperties   json.RawMessage `json:",omitempty"`
}

type brokerProperties struct {
	MessageID    string `json:"MessageId"`
	SessionID    string `json:"SessionId,omitempty"`
	PartitionKey string `json:",omitempty"`
}

func (t *transport) Send(ctx context.Context, items []sink.Item) error {
	messages := make([]message, len(items))
	for i, item := range items {
		messages[i] = message{string(item.Data), brokerProperties{item.ID, item.Group, item.Group}, item.Properties}
	}
	err := t.post(ctx, messages)
	if rest.Status(err) == http.StatusBadRequest && items[0].Group == "" && strings.Contains(err.Error(), "SessionId was not set") {
		return sink.Setupf("%s has sessions, so the output needs a partitionKey: %w", t.entity, err)
	}
	return rest.Classify("Service Bus "+t.entity, err, http.StatusBadRequest)
}

// Check posts an empty batch, since a sender may not read the entity. The
// service answers 400 only after it has found the entity and accepted the key.
func (t *transport) Check(ctx context.Context) error {
	if err := t.post(ctx, []message{}); rest.Status(err) != http.StatusBadRequest {
		return rest.Classify("Service Bus "+t.entity, err)
	}
	return nil
}

func (t *transport) post(ctx context.Context, messages []message) error {
	body, err := json.Marshal(messages)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/vnd.microsoft.servicebus.json"}}
	if t.key.Secret != "" {
		header.Set("Authorization", hub.SASToken(t.client.URL.JoinPath(t.entity).String(), t.key.Name, t.key.Secret, time.Now().Add(time.Hour)))
	}
	_, err = t.client.Do(ctx, rest.Request{Method: http.MethodPost, Path: append(strings.Split(t.entity, "/"), "messages"), Header: header, Body: body})
	if rest.Status(err) == http.StatusGone {
		return sink.Setupf("there is no queue or topic %s", t.entity)
	}
	return err
}
