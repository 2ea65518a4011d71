package deadletter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"sluice/shared/runtime/store"
)

const (
	waiting = "/deadletters/"
	// A replayed letter moves here, so that a redelivery which writes it again
	// cannot have it replayed twice.
	replayed = "/replayed/"
	ending   = ".json"
)

// A Box holds the dead letters of one job.
type Box struct {
	Store  store.Store
	Prefix string
}

// Put makes the letter durable. It reports false if it was there already.
func (b Box) Put(ctx context.Context, letter *Letter) (bool, error) {
	letter.Version = FormatVersion
	if letter.ID == "" {
		letter.ID = letter.Name()
	}
	return b.create(ctx, waiting, letter)
}

// IDs lists the letters that have not been replayed, oldest first.
func (b Box) IDs(ctx context.Context) ([]string, error) {
	ids, err := b.list(ctx, waiting, "")
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	done, err := b.list(ctx, replayed, "")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(done, id)
		return found
	}), nil
}

// OfHour returns the ids of the letters, replayed or not, of the events that
// came to a source in an hour.
func (b Box) OfHour(ctx context.Context, source string, hour time.Time) (map[string]bool, error) {
	found := map[string]bool{}
	for _, folder := range []string{waiting, replayed} { // in the order that a letter moves, so none is missed
		ids, err := b.list(ctx, folder, hour.UTC().Format(hourLayout))
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if strings.Contains(id, "_"+url.QueryEscape(source)+"_") {
				found[id] = true
			}
		}
	}
	return found, nil
}

// Get returns a letter, replayed or not.
func (b Box) Get(ctx context.Context, id string) (*Letter, error) {
	name := b.Prefix + waiting + id + ending
	data, err := b.Store.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		name = b.Prefix + replayed + id + ending
		data, err = b.Store.Get(ctx, name)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("the job has no dead letter %q: %w", id, store.ErrNotFound)
	} else if err != nil {
		return nil, fmt.Errorf("read dead letter %s: %w", id, err)
	}
	var letter Letter
	if err := json.Unmarshal(data, &letter); err != nil {
		return nil, fmt.Errorf("dead letter %s is damaged: %w", name, err)
	}
	if letter.Version != FormatVersion {
		return nil, fmt.Errorf("dead letter %s has format version %d, and this build reads %d",
			name, letter.Version, FormatVersion)
	}
	return &letter, nil
}

// Each yields the letters that have not been replayed, oldest first.
func (b Box) Each(ctx context.Context, yield func(*Letter) error) error {
	ids, err := b.IDs(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		letter, err := b.Get(ctx, id)
		if err != nil {
			return err
		}
		if err := yield(letter); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether there is a letter with that id, replayed or not.
func (b Box) Has(ctx context.Context, id string) (bool, error) {
	_, err := b.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// IsReplayed reports whether MarkReplayed was called for the letter.
func (b Box) IsReplayed(ctx context.Context, id string) (bool, error) {
	_, err := b.Store.Get(ctx, b.Prefix+replayed+id+ending)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// MarkReplayed takes the letter off the list for good.
func (b Box) MarkReplayed(ctx context.Context, letter *Letter) error {
	if _, err := b.create(ctx, replayed, letter); err != nil {
		return err
	}
	return b.Store.Delete(ctx, b.Prefix+waiting+letter.ID+ending)
}

func (b Box) create(ctx context.Context, folder string, letter *Letter) (bool, error) {
	data, err := json.Marshal(letter)
	if err == nil {
		err = b.Store.Create(ctx, b.Prefix+folder+letter.ID+ending, data)
	}
	if err != nil && !errors.Is(err, store.ErrExists) {
		return false, fmt.Errorf("write dead letter %s: %w", letter.ID, err)
	}
	return err == nil, nil
}

func (b Box) list(ctx context.Context, folder, start string) ([]string, error) {
	names, err := b.Store.List(ctx, b.Prefix+folder+start)
	if err != nil {
		return nil, fmt.Errorf("list dead letters: %w", err)
	}
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimPrefix(name, b.Prefix+folder), ending)
	}
	slices.Sort(names)
	return names, nil
}
