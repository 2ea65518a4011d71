// Package discard is the connector of the output that keeps nothing, for measuring a job.
package discard

import (
	"context"

	"sluice/shared/connect"
	"sluice/shared/runtime/sink"
)

// Sink is the output of type discard.
var Sink = connect.SinkType{
	Type: connect.Type{Name: "discard"},
	New:  func() connect.SinkConfig { return &Config{} },
}

// Config has no keys.
type Config struct{}

// Complete implements [connect.SinkConfig].
func (*Config) Complete(*connect.Checker) {}

// Open implements [connect.SinkConfig].
func (*Config) Open(connect.Connection, connect.Output) (sink.Sink, error) { return nowhere{}, nil }

// Need implements [connect.SinkConfig].
func (*Config) Need(*connect.Needs, string) {}

// Redirect implements [connect.SinkConfig].
func (c *Config) Redirect(string) connect.Redirect { return connect.Redirect{Config: c} }

// Replaces implements [connect.SinkConfig]. A replay cannot add a row where none is kept.
func (*Config) Replaces(connect.Output) bool { return true }

type nowhere struct{}

func (nowhere) Traits() sink.Traits                      { return sink.Traits{Delivery: sink.Idempotent} }
func (nowhere) Write(context.Context, *sink.Batch) error { return nil }
func (nowhere) Check(context.Context) error              { return nil }
func (nowhere) Close() error                             { return nil }
