// Package webhook is the connector that posts rows as JSON arrays to an Azure Function, a Logic App
// or any other HTTP endpoint. Start at [Config].
package webhook

import (
	"strings"

	"sluice/shared/connect"
	"sluice/shared/connect/kit/rest"
	"sluice/shared/runtime/sink"
)

const (
	typeName          = "http"
	defaultConnection = "Http"
)

// Sink is the output of type http.
var Sink = connect.SinkType{
	Type:   connect.Type{Name: typeName, Connection: defaultConnection, ASAKinds: []string{"function"}},
	New:    func() connect.SinkConfig { return &Config{} },
	Import: importOutput,
}

// Config holds the keys of an output. Both limit one request.
type Config struct {
	MaxRows int `yaml:"maxRows,omitempty"`
	MaxKB   int `yaml:"maxKB,omitempty"`
}

// Complete implements [connect.SinkConfig].
func (c *Config) Complete(check *connect.Checker) {
	check.Within("maxRows", &c.MaxRows, 100, 100_000)
	check.Within("maxKB", &c.MaxKB, 256, 16_384)
}

// Open implements [connect.SinkConfig].
func (c *Config) Open(conn connect.Connection, out connect.Output) (sink.Sink, error) {
	dial := func() (sink.Transport, error) {
		client, err := rest.Open(conn, rest.Endpoint{What: "the endpoint's URL", Scope: conn.Part("scope")})
		return &transport{client: client, functionKey: conn.Part("key"), config: c}, err
	}
	name := strings.ReplaceAll(out.ID, "/", ".")
	return conn.Sender(connect.Destination{Type: typeName, Name: name, Service: c.service(out), Dial: dial})
}

// Redirect implements [connect.SinkConfig]. An endpoint is named only by its connection.
func (c Config) Redirect(connection string) connect.Redirect {
	return connect.Redirect{Config: &c, Connection: connection}
}

// Replaces implements [connect.SinkConfig].
func (*Config) Replaces(connect.Output) bool { return false }

// Need implements [connect.SinkConfig].
func (*Config) Need(needs *connect.Needs, connection string) {
	connect.Require(needs, "", connection, endpoint{})
}

// An endpoint is a resource that no template can make.
type endpoint struct{}

func (endpoint) Access(connect.Provision) connect.Access { return connect.Access{NeedsAddress: true} }

func importOutput(from *connect.Import) (string, connect.SinkConfig) {
	const holds = "the URL, with its key, of the function"
	connection := from.Account(defaultConnection, holds, "FunctionAppName", "FunctionName")
	maxRows := from.Number("MaxBatchCount")
	maxBytes := from.Number("MaxBatchSize")
	return connection, &Config{MaxRows: maxRows, MaxKB: (maxBytes + 1023) / 1024}
}
