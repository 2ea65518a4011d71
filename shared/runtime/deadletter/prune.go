package deadletter

import (
	"context"
	"errors"
	"slices"
	"time"

	"sluice/shared/runtime/store"
)

// Replayed lists the letters that have been replayed and not pruned, oldest first.
func (b Box) Replayed(ctx context.Context) ([]string, error) { return b.list(ctx, replayed, "") }

// Prune deletes a replayed letter for good, if isDue says so of the time at which it was replayed.
// That time is zero if version 0.1.0 replayed it.
func (b Box) Prune(ctx context.Context, id string, isDue func(replayedAt time.Time) bool) error {
	letter, err := b.readFrom(ctx, replayed, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || !isDue(letter.ReplayedAt) {
		return err
	}
	// A copy that was left among the waiting letters would otherwise be replayed again.
	return store.DeleteInOrder(ctx, b.Store, []string{b.name(waiting, id), b.name(replayed, id)})
}

// UnusedEvents lists the stored events that no letter is about. A letter can
// still follow, unless its event can never be run again.
func (b Box) UnusedEvents(ctx context.Context) ([]string, error) {
	ids, err := b.list(ctx, events, "")
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	for _, folder := range []string{waiting, replayed} { // in the order that a letter moves, so none is missed
		letters, err := b.list(ctx, folder, "")
		if err != nil {
			return nil, err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return anyIsAbout(letters, id) })
	}
	return ids, nil
}

// DeleteEvent deletes one of [Box.UnusedEvents].
func (b Box) DeleteEvent(ctx context.Context, id string) error {
	return b.Store.Delete(ctx, b.name(events, id))
}
