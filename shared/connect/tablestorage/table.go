package tablestorage

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"sluice/shared/connect/kit/cloud"
	"sluice/shared/connect/kit/rest"
	"sluice/shared/runtime/sink"
)

// An Account is one storage account. Making one dials nothing.
type Account struct{ sdk *aztables.ServiceClient }

// The retries are sink.Retry's.
var options = aztables.ClientOptions{ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1, TryTimeout: time.Minute}}}

// FromConnectionString returns the account that a connection string names.
func FromConnectionString(text string) (*Account, error) {
	sdk, err := aztables.NewServiceClientFromConnectionString(text, &options)
	return &Account{sdk}, err
}

// FromIdentity returns the account at a table endpoint.
func FromIdentity(endpoint string, credential azcore.TokenCredential) (*Account, error) {
	sdk, err := aztables.NewServiceClient(endpoint, credential, &options)
	return &Account{sdk}, err
}

type table struct {
	sdk      *aztables.Client
	label    string
	replacer sink.Replacer
}

// Table returns the transport to a table, which the first rows create if it is missing.
func (a *Account) Table(name string) sink.Transport {
	return &table{sdk: a.sdk.NewClient(name), label: "Table Storage table " + name}
}

// The SDK escapes more than we do, so the bytes are well under the limit of 4 MB.
func (*table) Limits() sink.Limits {
	return sink.Limits{Items: 100, Bytes: 2 << 20, Overhead: 1024, Parallel: 8}
}

var errNoTable = errors.New("there is no such table")

func (t *table) Check(ctx context.Context) error {
	if _, err := t.Versions(ctx, []sink.Item{{Group: "-", Key: "-"}}); !errors.Is(err, errNoTable) {
		return err
	}
	return nil
}

func (t *table) Send(ctx context.Context, items []sink.Item) error {
	err := t.replacer.Send(ctx, t, items)
	if !errors.Is(err, errNoTable) {
		return err
	}
	if _, err := t.sdk.CreateTable(ctx, nil); err != nil && rest.Status(cloud.Plain(err)) != http.StatusConflict {
		return rest.Classify(t.label, err)
	}
	return t.replacer.Send(ctx, t, items)
}

func literal(key string) string { return "'" + strings.ReplaceAll(key, "'", "''") + "'" }

// Versions implements [sink.Versioned].
func (t *table) Versions(ctx context.Context, items []sink.Item) (map[string]sink.Version, error) {
	versions := map[string]sink.Version{}
	// A filter takes 15 comparisons.
	for some := range slices.Chunk(items, 14) {
		var keys []string
		for _, item := range some {
			keys = append(keys, "RowKey eq "+literal(item.Key))
		}
		filter := "PartitionKey eq " + literal(some[0].Group) + " and (" + strings.Join(keys, " or ") + ")"
		for pager := t.sdk.NewListEntitiesPager(&aztables.ListEntitiesOptions{Filter: &filter, Select: new("RowKey," + originProperty)}); pager.More(); {
			page, err := pager.NextPage(ctx)
			if err != nil {
				return nil, t.classify(err)
			}
			for _, entity := range page.Entities {
				var found struct {
					RowKey string
					ETag   string `json:"odata.etag"`
					Stamp  string `json:"SluiceOrigin"`
				}
				if err := json.Unmarshal(entity, &found); err != nil {
					return nil, err
				}
				versions[found.RowKey] = sink.Version{ETag: found.ETag, Stamp: found.Stamp}
			}
		}
	}
	return versions, nil
}

// Commit implements [sink.Versioned].
func (t *table) Commit(ctx context.Context, items []sink.Item, stored map[string]sink.Version) error {
	var actions []aztables.TransactionAction
	for _, item := range items {
		action := aztables.TransactionAction{ActionType: aztables.TransactionTypeAdd, Entity: annotate(item)}
		if version, exists := stored[item.Key]; exists {
			action.ActionType, action.IfMatch = aztables.TransactionTypeUpdateReplace, new(azcore.ETag(version.ETag))
		}
		if action.IfMatch == nil || !strings.Contains(item.Group+item.Key, "'") {
			actions = append(actions, action)
			continue
		}
		// In a transaction the SDK puts keys in a URL without doubling their quotes.
		_, err := t.sdk.UpdateEntity(ctx, action.Entity, &aztables.UpdateEntityOptions{IfMatch: action.IfMatch, UpdateMode: aztables.UpdateModeReplace})
		if err != nil {
			return t.classify(err, http.StatusBadRequest)
		}
	}
	if len(actions) == 0 {
		return nil
	}
	_, err := t.sdk.SubmitTransaction(ctx, actions, nil)
	return t.classify(err, http.StatusBadRequest)
}

var innerFailure = regexp.MustCompile(`(?s)HTTP/1\.1 ([45]\d\d).*?\r?\n\r?\n([^\r\n]*)`)

func (t *table) classify(err error, rowFaults ...int) error {
	// A failed transaction is a 202 with the real answer inside.
	if failed, ok := errors.AsType[*azcore.ResponseError](err); ok && failed.StatusCode == http.StatusAccepted {
		body, _ := runtime.Payload(failed.RawResponse)
		inner := innerFailure.FindSubmatch(body)
		if inner == nil {
			return errors.New(t.label + ": a transaction failed, and the reply does not say why")
		}
		status, _ := strconv.Atoi(string(inner[1]))
		err = cloud.NewAnswer(&http.Response{StatusCode: status}, inner[2])
	}
	answer, answered := errors.AsType[*cloud.Answer](cloud.Plain(err))
	switch {
	case !answered:
	case strings.Contains(answer.Detail, "TableNotFound"):
		return errNoTable
	case answer.Status == http.StatusConflict, answer.Status == http.StatusPreconditionFailed, answer.Status == http.StatusNotFound:
		return sink.ErrConflict
	}
	return rest.Classify(t.label, err, rowFaults...)
}
