package state

import "strings"

// A Topic is the part of a job that a fault concerns. It is stored as its kind,
// and then a space and a name if it has one.
type Topic string

// The kinds of topic.
const (
	TopicInput     = "input"     // a lane's batches
	TopicPartition = "partition" // the work on a lane between batches
	TopicMerge     = "merge"
	TopicOutput    = "output"
	TopicReference = "reference"
)

// NewTopic returns the topic of the part of that kind and name.
func NewTopic(kind, name string) Topic { return Topic(kind + " " + name) }

// Split returns the topic's kind and name.
func (t Topic) Split() (kind, name string) {
	kind, name, _ = strings.Cut(string(t), " ")
	return kind, name
}
