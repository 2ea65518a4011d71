package deadletter

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// worthSharing is how many bytes of copies make up for one more object, and one more call to the store.
const worthSharing = 16 << 10

// A storedEvent is an event that several letters name.
type storedEvent struct {
	Version int `json:"version"`
	*Event
}

// Sharing returns the groups of letters whose event is worth storing once.
// The letters of one event must point to the same [Event].
func Sharing(letters []*Letter) (groups [][]*Letter) {
	byEvent := map[*Event][]*Letter{}
	var events []*Event
	for _, letter := range letters {
		if letter.Event == nil || letter.EventID != "" {
			continue
		}
		if byEvent[letter.Event] == nil {
			events = append(events, letter.Event)
		}
		byEvent[letter.Event] = append(byEvent[letter.Event], letter)
	}
	for _, event := range events {
		copies := len(byEvent[event]) - 1
		if copies*event.size() >= worthSharing {
			groups = append(groups, byEvent[event])
		}
	}
	return groups
}

func (e *Event) size() int {
	size := len(e.Binary) + len(e.Properties) + len(e.System)
	if e.Text != nil {
		size += len(*e.Text)
	}
	return size
}

// PutEvent makes the event of a group from [Sharing] durable, and has its letters name it.
func (b Box) PutEvent(ctx context.Context, group []*Letter) error {
	data, err := json.Marshal(storedEvent{Version: versionWithoutEvent, Event: group[0].Event})
	if err != nil {
		return fmt.Errorf("write the event of a dead letter: %w", err)
	}
	// The digest is needed because a changed query can keep more of the same event, such as its properties.
	digest := sha256.Sum256(data)
	id := fmt.Sprintf("%s_%x", group[0].place(), digest[:8])
	if _, err := b.create(ctx, events, id, data); err != nil {
		return err
	}
	for _, letter := range group {
		letter.EventID = id
	}
	return nil
}
