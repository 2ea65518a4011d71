package cosmos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"unicode/utf16"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/data/azcosmos"

	"sluice/shared/connect"
	"sluice/shared/connect/kit/cloud"
	"sluice/shared/connect/kit/rest"
	"sluice/shared/runtime/sink"
)

// A container is the transport to a real container, which must exist.
type container struct {
	sdk      *azcosmos.ContainerClient
	config   *Config
	label    string
	checked  atomic.Bool // its partition key is known to be the job's
	replacer sink.Replacer
}

func openContainer(c connect.Connection, config *Config) (sink.Transport, error) {
	account, err := openClient(c)
	if err != nil {
		return nil, err
	}
	sdk, err := account.sdk.NewContainer(config.Database, config.Container)
	label := "Cosmos DB container " + config.Database + "/" + config.Container
	return &container{sdk: sdk, config: config, label: label}, err
}

// operationBytes is what a batch adds to a document, at most.
const operationBytes = 200

func (*container) Limits() sink.Limits {
	return sink.Limits{Items: 100, Bytes: 1_800_000, Overhead: operationBytes, Parallel: 16}
}

// Check compares the partition keys. If they differed, the service would refuse
// every row, and each would be taken for a bad one.
func (c *container) Check(ctx context.Context) error {
	response, err := c.sdk.Read(ctx, nil)
	if err != nil {
		return rest.Classify(c.label, err)
	}
	found := strings.Join(response.ContainerProperties.PartitionKeyDefinition.Paths, ", ")
	if wanted := keyPaths(c.config.PartitionKey); found != wanted {
		return sink.Setupf("%s is partitioned by %s, and the job's partitionKey is %s", c.label, found, wanted)
	}
	c.checked.Store(true)
	return nil
}

func (c *container) Send(ctx context.Context, items []sink.Item) error {
	if !c.checked.Load() {
		if err := c.Check(ctx); err != nil {
			return err
		}
	}
	err := c.replacer.Send(withPartitionKey(ctx, items[0].Group), c, items)
	if _, refused := errors.AsType[*sink.Refusal](err); refused {
		c.checked.Store(false) // the container may have been made again, with another key
	}
	return err
}

// withPartitionKey sets the header itself. The SDK quotes a key by Go's rules,
// which for an emoji or a control character are not JSON's.
func withPartitionKey(ctx context.Context, key string) context.Context {
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(key)) {
		if unit < 0x7f {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return policy.WithHTTPHeader(ctx, http.Header{"X-Ms-Documentdb-Partitionkey": {string(ascii)}})
}

const versionsQuery = "SELECT c.id, c._etag, c." + originField + " FROM c WHERE ARRAY_CONTAINS(@ids, c.id)"

// Versions implements [sink.Versioned].
func (c *container) Versions(ctx context.Context, items []sink.Item) (map[string]sink.Version, error) {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.Key
	}
	versions := map[string]sink.Version{}
	pager := c.sdk.NewQueryItemsPager(versionsQuery, azcosmos.NewPartitionKey(), &azcosmos.QueryOptions{
		QueryParameters: []azcosmos.QueryParameter{{Name: "@ids", Value: ids}},
	})
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, rest.Classify(c.label, err)
		}
		for _, item := range page.Items {
			var found struct {
				ID    string `json:"id"`
				ETag  string `json:"_etag"`
				Stamp any    `json:"_sluice"`
			}
			if err := json.Unmarshal(item, &found); err != nil {
				return nil, err
			}
			stamp, _ := found.Stamp.(string)
			versions[found.ID] = sink.Version{ETag: found.ETag, Stamp: stamp}
		}
	}
	return versions, nil
}

// Commit implements [sink.Versioned].
func (c *container) Commit(ctx context.Context, items []sink.Item, stored map[string]sink.Version) error {
	batch := newBatch(items, stored)
	response, err := batch.execute(ctx, c.sdk)
	if err != nil {
		return rest.Classify(c.label, err, http.StatusBadRequest)
	}
	// A failed batch is not a Go error. The guilty operation has its own status.
	for i, result := range batch.results {
		isGuilty := result.StatusCode >= 300 && result.StatusCode != http.StatusFailedDependency
		if isGuilty && i < len(items) {
			answer := &cloud.Answer{Status: result.StatusCode, Header: response.RawResponse.Header}
			return c.blame(ctx, items[i], i, stored, answer)
		}
	}
	if !response.Success || len(batch.results) != len(items) {
		return fmt.Errorf("%s: a batch failed, and the reply does not say why", c.label)
	}
	return nil
}

// blame returns the error for the operation that failed its batch. place is the item's place in the batch.
func (c *container) blame(
	ctx context.Context, item sink.Item, place int, stored map[string]sink.Version, answer *cloud.Answer,
) error {
	switch answer.Status {
	case http.StatusPreconditionFailed:
		return sink.ErrConflict
	case http.StatusConflict:
		// Either the id exists, or another document has this one's unique key.
		taken, err := c.idMayBeTaken(ctx, item, stored)
		if err != nil {
			return err
		}
		if taken {
			return sink.ErrConflict
		}
		answer.Detail = "the document breaks a unique key of the container"
	case http.StatusForbidden:
		answer.Detail = "the partition " + item.Group + " may be full (20 GB)"
	}
	err := rest.Classify(c.label, answer, http.StatusBadRequest, http.StatusConflict)
	// A 413 is about the whole batch.
	if refusal, ok := errors.AsType[*sink.Refusal](err); ok && answer.Status != http.StatusRequestEntityTooLarge {
		refusal.Item = place
	}
	return err
}

// idMayBeTaken reports whether a conflict can mean that a document with the item's id exists.
func (c *container) idMayBeTaken(ctx context.Context, item sink.Item, stored map[string]sink.Version) (bool, error) {
	_, wasUpserted := stored[item.Key]
	if item.Key == "" || wasUpserted {
		return false, nil // only a create conflicts with its own id
	}
	if stored == nil {
		return true, nil // the caller has not read the versions yet, and does so next
	}
	found, err := c.Versions(ctx, []sink.Item{item})
	return len(found) > 0, err
}
