package app

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"sluice/shared/connect/blob/blobstore"
	"sluice/shared/connect/cosmos"
	"sluice/shared/connect/eventhub/azurehub"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/kit/cloud"
	"sluice/shared/connect/kit/rest"
	"sluice/shared/connect/servicebus"
	"sluice/shared/connect/tablestorage"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// azuriteKey is the fixed key of the storage emulator's one account. It is public.
const azuriteKey = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="

// storageAccount opens one service (blob or table) of a storage account.
func storageAccount[T any](s *Services, c connection, service string,
	fromString func(string) (T, error), fromIdentity func(string, azcore.TokenCredential) (T, error),
) (T, error) {
	return client(s, service+"/"+c.name, func() (account T, err error) {
		secret, endpoint := c.secret(), c.part(service+"ServiceUri", "serviceUri")
		if strings.EqualFold(cloud.Fields(secret)["usedevelopmentstorage"], "true") {
			secret = "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;AccountKey=" + azuriteKey +
				";BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;TableEndpoint=http://127.0.0.1:10002/devstoreaccount1"
		}
		if name := c.part("accountName"); endpoint == "" && name != "" {
			endpoint = "https://" + name + "." + service + ".core.windows.net"
		}
		switch {
		case secret != "":
			account, err = fromString(secret)
			return account, c.malformed(err, "a storage account's connection string")
		case endpoint != "":
			return fromIdentity(endpoint, s.Credential(c.name))
		}
		return account, c.missing("a storage account's connection string", "accountName")
	})
}

func (s *Services) blobContainer(c connection, name string) (store.Store, error) {
	account, err := storageAccount(s, c, "blob", blobstore.FromConnectionString, blobstore.FromIdentity)
	if err != nil {
		return nil, err
	}
	return account.Container(name), nil
}

func (s *Services) storageTable(c connection, name string) (sink.Transport, error) {
	account, err := storageAccount(s, c, "table", tablestorage.FromConnectionString, tablestorage.FromIdentity)
	if err != nil {
		return nil, err
	}
	return account.Table(name), nil
}

// EventHubConfig returns how to reach a real hub, for callers that need the SDK's own client.
func (s *Services) EventHubConfig(connection, name, consumerGroup string) (azurehub.Config, error) {
	c := s.connection(connection)
	config := azurehub.Config{
		ConnectionString: c.secret(), Namespace: c.part("fullyQualifiedNamespace"), Credential: s.Credential(connection),
		Hub: name, ConsumerGroup: consumerGroup,
	}
	if config.ConnectionString == "" && config.Namespace == "" {
		return config, c.missing("an Event Hubs connection string", "fullyQualifiedNamespace")
	}
	return config, nil
}

func (s *Services) eventHub(c connection, name, consumerGroup string) (hub.Hub, error) {
	return client(s, "hub/"+c.name+"/"+name+"/"+consumerGroup, func() (hub.Hub, error) {
		config, err := s.EventHubConfig(c.name, name, consumerGroup)
		if err != nil {
			return nil, err
		}
		made, err := azurehub.New(config)
		if err != nil {
			return nil, fmt.Errorf("the app setting %s: %w", c.name, err)
		}
		return made, nil
	})
}

func (s *Services) cosmosContainer(c connection, config cosmos.Config) (sink.Transport, error) {
	account, err := client(s, "cosmos/"+c.name, func() (*cosmos.Client, error) {
		const form = "a connection string, AccountEndpoint=https://...;AccountKey=<key>"
		fields := cloud.Fields(c.secret())
		endpoint := cmp.Or(fields["accountendpoint"], c.part("accountEndpoint"))
		switch {
		case endpoint == "" && c.secret() == "":
			return nil, c.missing(form, "accountEndpoint")
		case endpoint == "":
			return nil, c.malformed(errors.ErrUnsupported, form)
		}
		account, err := cosmos.NewClient(endpoint, fields["accountkey"], s.Credential(c.name))
		return account, c.malformed(err, form)
	})
	if err != nil {
		return nil, err
	}
	return account.Container(config)
}

func (s *Services) serviceBus(c connection, config servicebus.Config) (sink.Transport, error) {
	const form = "a connection string, Endpoint=sb://...;SharedAccessKeyName=...;SharedAccessKey=<key>"
	fields := cloud.Fields(c.secret())
	key := servicebus.Key{Name: fields["sharedaccesskeyname"], Secret: fields["sharedaccesskey"]}
	host := cmp.Or(strings.Trim(strings.TrimPrefix(fields["endpoint"], "sb://"), "/"), c.part("fullyQualifiedNamespace"))
	if host == "" && c.secret() == "" {
		return nil, c.missing(form, "fullyQualifiedNamespace")
	}
	endpoint := &url.URL{Scheme: "https", Host: host}
	if cloud.IsLoopback(endpoint.Hostname()) {
		endpoint.Scheme = "http"
	}
	var credential azcore.TokenCredential
	if key.Secret == "" {
		credential = s.Credential(c.name)
	}
	client, err := rest.New(endpoint.String(), credential, servicebus.Scope)
	return servicebus.New(client, key, config), c.malformed(err, form)
}

// restClient calls the URL in the setting X or X__endpoint, with a token if there is a scope.
func (s *Services) restClient(c connection, what, byDefault, scope string) (*rest.Client, error) {
	endpoint := cmp.Or(c.secret(), c.part("endpoint"), byDefault)
	if endpoint == "" || !c.isSet() {
		if byDefault != "" {
			return nil, c.missing(what, "credential")
		}
		return nil, c.missing(what, "endpoint")
	}
	var credential azcore.TokenCredential
	if scope != "" {
		credential = s.Credential(c.name)
	}
	client, err := rest.New(endpoint, credential, scope)
	return client, c.malformed(err, what+", starting with https://")
}
