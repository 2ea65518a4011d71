// Package webhook posts rows as JSON arrays to an Azure Function, a Logic App
// or any other HTTP endpoint.
//
// [Service] holds the row checks, and [New] is the way to the endpoint.
package webhook

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"

	"sluice/shared/connect/kit/rest"
	"sluice/shared/runtime/sink"
)

// Config describes one output.
type Config struct {
	Output            string // "job/output"
	MaxRows, MaxBytes int    // of one request
}

// Service returns the checks of a row.
func Service(c Config) sink.Service {
	limit := c.MaxBytes - sink.RowIDBytes - len("[]")
	return sink.Service{
		Output: c.Output,
		Traits: sink.Traits{Delivery: sink.Cursor, MaxRows: c.MaxRows, MaxBytes: c.MaxBytes},
		Encode: func(row *sink.Row, item *sink.Item) error {
			item.Data = row.Data
			if len(row.Data) > limit {
				return fmt.Errorf("the row has %d bytes, and maxKB leaves room for %d", len(row.Data), limit)
			}
			return nil
		},
	}
}

type transport struct {
	client      *rest.Client
	functionKey string
	config      Config
}

// New returns the transport to an endpoint. functionKey can be empty.
func New(client *rest.Client, functionKey string, config Config) sink.Transport {
	return &transport{client, functionKey, config}
}

func (t *transport) Limits() sink.Limits {
	return sink.Limits{Items: t.config.MaxRows, Bytes: t.config.MaxBytes - len("[]"), Overhead: sink.RowIDBytes}
}

// Check only connects: any request could run the user's function.
func (t *transport) Check(ctx context.Context) error {
	address := t.client.URL
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), address.Scheme)))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (t *transport) Send(ctx context.Context, items []sink.Item) error {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.ID
	}
	header := http.Header{"Idempotency-Key": {sink.StableID(ids...)}}
	if t.functionKey != "" {
		header.Set("X-Functions-Key", t.functionKey)
	}
	_, err := t.client.Do(ctx, rest.Request{Method: http.MethodPost, Header: header, Body: sink.AppendArray(nil, items, true)})
	return rest.Classify(t.client.URL.Host, err, http.StatusBadRequest, http.StatusUnprocessableEntity)
}
