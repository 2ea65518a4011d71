// Package eventhub is the connector of Event Hubs and of an IoT Hub's built-in endpoint, as an input and as an output.
//
// Package hub is what the two forms of a hub share, azurehub is the real one, and localhub the embedded one.
// Start at [SourceConfig], [SinkConfig] or [Open].
package eventhub

import (
	"cmp"
	"fmt"
	"strings"

	"sluice/shared/connect"
	"sluice/shared/connect/eventhub/azurehub"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/eventhub/localhub"
)

// DefaultConnection is the app setting of an input or an output, unless the job names another.
const DefaultConnection = "EventHub"

const typeName = "eventhub"

// Open returns a hub, real or embedded, that reads through the default consumer group. It dials nothing.
func Open(c connect.Connection, name string) (hub.Hub, error) {
	return open(c, name, "", localhub.Options{})
}

// open returns the app's shared client of a hub and a consumer group. layout is for an embedded hub that is new.
func open(c connect.Connection, name, group string, layout localhub.Options) (hub.Hub, error) {
	if c.Embedded() {
		// Embedded hubs are not told apart by connection: one job may send through a
		// setting of its own to the hub that another reads.
		path := c.Services.DataPath("hubs", strings.ToLower(name)+".db")
		return connect.Shared(c.Services, path, func() (hub.Hub, error) { return localhub.New(path, layout), nil })
	}
	real, err := openReal(c, name, group)
	if err != nil {
		return nil, err
	}
	return real, nil
}

func openReal(c connect.Connection, name, group string) (*azurehub.Hub, error) {
	return connect.Shared(c.Services, "hub/"+c.Name+"/"+name+"/"+group, func() (*azurehub.Hub, error) {
		config, err := realConfig(c, name, group)
		if err != nil {
			return nil, err
		}
		h, err := azurehub.New(config)
		if err != nil {
			return nil, fmt.Errorf("the app setting %s: %w", c.Name, err)
		}
		return h, nil
	})
}

func realConfig(c connect.Connection, name, group string) (azurehub.Config, error) {
	config := azurehub.Config{
		ConnectionString: c.Secret(),
		Namespace:        c.Part("fullyQualifiedNamespace"),
		Credential:       c.Credential(),
		Hub:              name,
		ConsumerGroup:    group,
	}
	if config.ConnectionString == "" && config.Namespace == "" {
		return config, c.Missing("an Event Hubs connection string", "fullyQualifiedNamespace")
	}
	return config, nil
}

// Namespace returns the name of a connection's namespace, as Capture's paths have it.
func Namespace(c connect.Connection) string {
	return before(cmp.Or(address(c), "local"), ".:")
}

// Address implements [connect.Addressed].
func (*SourceConfig) Address(c connect.Connection) string { return strings.ToLower(address(c)) }

func address(c connect.Connection) string {
	_, afterScheme, _ := strings.Cut(c.Secret(), "sb://")
	return before(cmp.Or(afterScheme, c.Part("fullyQualifiedNamespace")), "/;")
}

// before returns the text before the first of some characters.
func before(text, characters string) string {
	if end := strings.IndexAny(text, characters); end >= 0 {
		return text[:end]
	}
	return text
}
