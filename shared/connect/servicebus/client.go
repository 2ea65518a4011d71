package servicebus

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"sluice/shared/connect"
	"sluice/shared/connect/kit/cloud"
)

const closeTimeout = 5 * time.Second

// options leaves the SDK one quick retry, and the rest to sink.Retry. The SDK replaces
// a broken connection only as it retries, so with none an outage would never end.
var options = &azservicebus.ClientOptions{
	RetryOptions: azservicebus.RetryOptions{MaxRetries: 1, RetryDelay: 50 * time.Millisecond},
}

// A client is the SDK's connection to one namespace.
type client struct{ sdk *azservicebus.Client }

// Close closes the connection, and its senders with it.
func (c client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return c.sdk.Close(ctx)
}

// openSender returns the app's shared sender to a queue or topic. It dials nothing.
func openSender(c connect.Connection, entity string) (*azservicebus.Sender, error) {
	namespace, err := connect.Shared(c.Services, "servicebus/"+c.Name, func() (client, error) { return newClient(c) })
	if err != nil {
		return nil, err
	}
	return connect.Shared(c.Services, "servicebus/"+c.Name+"/"+entity, func() (*azservicebus.Sender, error) {
		return namespace.sdk.NewSender(entity, nil)
	})
}

func newClient(c connect.Connection) (client, error) {
	const form = "a connection string, Endpoint=sb://...;SharedAccessKeyName=...;SharedAccessKey=<key>"
	fields := cloud.Fields(c.Secret())
	host := cmp.Or(cloud.EndpointHost(fields["endpoint"]), c.Part("fullyQualifiedNamespace"))
	if host == "" && c.Secret() == "" {
		return client{}, c.Missing(form, "fullyQualifiedNamespace")
	}
	if host == "" {
		return client{}, c.Malformed(form)
	}

	var sdk *azservicebus.Client
	var err error
	if fields["sharedaccesskey"] == "" {
		sdk, err = azservicebus.NewClient(host, c.Credential(), options)
	} else {
		fields["endpoint"] = "sb://" + host
		sdk, err = azservicebus.NewClientFromConnectionString(connectionString(fields), options)
	}
	if err != nil {
		return client{}, c.Malformed(form)
	}
	return client{sdk}, nil
}

// connectionString spells the fields with no spaces around them, which the SDK would take for part of a name.
func connectionString(fields map[string]string) string {
	var parts []string
	for name, text := range fields {
		parts = append(parts, name+"="+text)
	}
	return strings.Join(parts, ";")
}
