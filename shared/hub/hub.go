// Package hub is the contract of an event hub: partitions of numbered events.
//
// The adapters are in its subfolders. Start at [Hub].
package hub

import (
	"context"
	"errors"

	"sluice/shared/value"
)

// A Position is where an event lies in its partition.
type Position struct {
	Sequence int64      `json:"sequence"`
	Enqueued value.Time `json:"enqueued"`
}

// An Event is one message as it was received.
type Event struct {
	Position
	Body         []byte
	Offset       string
	PartitionKey string
	Properties   []byte // the sender's, as a JSON object; nil if none
	System       []byte // the broker's annotations, likewise
}

// A Batch is a run of events from one partition, in order.
type Batch struct {
	Hub       string
	Partition string
	Events    []Event
}

// A Message is an event that is yet to be sent.
type Message struct {
	Body       []byte
	Properties []byte // a JSON object of strings, numbers and booleans; nil if none
}

// A Route picks a partition by id or by key. With neither, the hub picks.
type Route struct {
	Partition string
	Key       string
}

// A Partition is what the hub says of one partition.
type Partition struct {
	Empty bool     // it holds no event: none was sent, or all have expired
	First int64    // the sequence number of the oldest event kept
	Last  Position // of the newest event ever sent; the sequence is -1 if none was
}

// A Start is where a read begins: at the first event that is at or after
// both the sequence number and the time.
type Start = Position

// MaxEventBytes is the most that the Standard tier takes in one send.
const MaxEventBytes = 1 << 20

// Errors that a caller acts on. Any other is an outage.
var (
	ErrNotFound = errors.New("no such hub or partition")
	ErrDenied   = errors.New("the key or identity may not use the hub")
	ErrTooLarge = errors.New("event is larger than the hub takes")
)

// A Hub is one event hub. Its methods are safe for concurrent use.
type Hub interface {
	// Partitions lists the partition ids. Their number can grow.
	Partitions(ctx context.Context) ([]string, error)

	// Partition is never answered from a cache: an event that the hub
	// acknowledged before the call is at or before Last.
	Partition(ctx context.Context, id string) (Partition, error)

	// Read returns up to limit events, in order. It does not wait for new
	// ones, and returns none only if the partition holds none from start on.
	Read(ctx context.Context, partition string, start Start, limit int) ([]Event, error)

	// Send returns nil once every message is durable, in order.
	Send(ctx context.Context, route Route, messages []Message) error
}
