package connect

import (
	"fmt"
	"strings"

	"sluice/shared/connect/kit/localtable"
	"sluice/shared/runtime/sink"
)

// identitySuffixes are the settings X__suffix of which any one makes X a connection by identity.
// Most are the Functions host's names. A service for which the host has no name uses server or endpoint.
var identitySuffixes = []string{
	"fullyQualifiedNamespace", "accountName", "blobServiceUri", "tableServiceUri", "serviceUri", "accountEndpoint",
	"server", "endpoint", "credential",
}

// A Connection is an app setting X that holds a secret, or the settings X__... of an identity.
type Connection struct {
	Name     string
	Services *Services
}

func (c Connection) setting(name string) string {
	return strings.TrimSpace(c.Services.options.Settings(name))
}

// Secret returns the setting X: a connection string or a URL.
func (c Connection) Secret() string { return c.setting(c.Name) }

// Part returns the first of the settings X__suffix that is set.
func (c Connection) Part(suffixes ...string) string {
	for _, suffix := range suffixes {
		if text := c.setting(c.Name + "__" + suffix); text != "" {
			return text
		}
	}
	return ""
}

// IsSet reports whether the settings describe the connection in either way.
func (c Connection) IsSet() bool { return c.Secret() != "" || c.Part(identitySuffixes...) != "" }

// Embedded reports whether the embedded service stands in for the connection.
func (c Connection) Embedded() bool { return c.Services.options.Local && !c.IsSet() }

// Missing returns the error of a connection that is not set. what describes the secret, and suffixes
// are the settings that an identity needs.
func (c Connection) Missing(what string, suffixes ...string) error {
	return fmt.Errorf("the app setting %[1]s is not set: give it %[2]s, or set %[1]s__%[3]s to use an identity",
		c.Name, what, strings.Join(suffixes, " and "+c.Name+"__"))
}

// Malformed returns the error of a secret that cannot be read. Use it in place of a parser's
// error, which can quote the secret.
func (c Connection) Malformed(form string) error {
	return fmt.Errorf("the app setting %s must be %s", c.Name, form)
}

// A Destination is one table, container, queue or endpoint of a service that takes rows in requests.
type Destination struct {
	// Type and Name say where the embedded form keeps its rows.
	Type, Name string
	Service    sink.Service
	// Dial returns the transport to the real service.
	Dial func() (sink.Transport, error)
}

// Sender returns the sink of a destination. Rows pass the service's checks, and then go to the real
// service or, if the connection is embedded, to a table in the data folder.
func (c Connection) Sender(d Destination) (sink.Sink, error) {
	if c.Embedded() {
		path := c.Services.DataPath(d.Type, c.Name, d.Name+".db")
		table, err := Shared(c.Services, path, func() (*localtable.Table, error) { return localtable.New(path), nil })
		return table.Sink(d.Service), err
	}
	transport, err := d.Dial()
	if err != nil {
		return nil, err
	}
	return sink.NewSender(d.Service, transport), nil
}
