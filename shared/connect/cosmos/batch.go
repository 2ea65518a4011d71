package cosmos

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/data/azcosmos"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// A batch is a transactional batch whose body we write, and whose reply we
// read. The SDK still signs and routes it. Left to itself it parses each
// document again, which is half of this sink's CPU time, and turns each < into
// six bytes, which can take a document past the size limit.
type batch struct {
	body    []byte
	results []struct{ StatusCode int }
}

func newBatch(items []sink.Item, stored map[string]sink.Version) *batch {
	size := 0
	for _, item := range items {
		size += len(item.Data) + operationBytes
	}
	body := make([]byte, 0, size)
	for _, item := range items {
		switch version, exists := stored[item.Key]; {
		case item.Key == "": // its id comes from its origin, so a repeat is the same document
			body = append(append(body, `,{"operationType":"Upsert","resourceBody":`...), item.Data...)
			body = append(body, '}')
			continue
		case exists:
			body = value.AppendQuoted(append(body, `,{"operationType":"Upsert","ifMatch":`...), version.ETag)
		default:
			body = append(body, `,{"operationType":"Create"`...)
		}
		body = append(append(body, `,"resourceBody":`...), item.Data[:len(item.Data)-1]...)
		body = append(sink.AppendField(body, originField, value.Text(item.Stamp)), "}}"...)
	}
	body[0] = '['
	return &batch{body: append(body, ']')}
}

type batchKey struct{}

func (b *batch) execute(ctx context.Context, container *azcosmos.ContainerClient) (azcosmos.TransactionalBatchResponse, error) {
	standIn := container.NewTransactionalBatch(azcosmos.NewPartitionKey())
	standIn.CreateItem([]byte("{}"), nil)
	return container.ExecuteTransactionalBatch(context.WithValue(ctx, batchKey{}, b), standIn, nil)
}

// batchPolicy puts a batch in the place of its stand-in.
type batchPolicy struct{}

func (batchPolicy) Do(request *policy.Request) (*http.Response, error) {
	b, ok := request.Raw().Context().Value(batchKey{}).(*batch)
	// The SDK reads the account's regions under the same context.
	if !ok || request.Raw().Method != http.MethodPost {
		return request.Next()
	}
	if err := request.SetBody(streaming.NopCloser(bytes.NewReader(b.body)), "application/json"); err != nil {
		return nil, err
	}
	response, err := request.Next()
	if err != nil || response.StatusCode >= 300 {
		return response, err
	}
	reply, err := runtime.Payload(response)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(strings.NewReader("[]"))
	return response, json.Unmarshal(reply, &b.results)
}
