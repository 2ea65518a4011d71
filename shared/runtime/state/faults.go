package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
)

// A fault is written again every faultRenewal while it lasts, and counts as
// over after faultLife, since its writer may be gone.
const (
	faultRenewal = time.Minute
	faultLife    = 3 * faultRenewal
)

// A Fault is something that keeps a job waiting.
type Fault struct {
	Version int       `json:"version"`
	Topic   string    `json:"topic"`
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// Faults tells other instances, and so `status`, why a job is waiting.
type Faults struct {
	Store  store.Store
	Prefix string

	mu      sync.Mutex
	written map[string]time.Time
}

// Report records that topic has the fault cause, or none if cause is nil. It
// seldom calls the store.
func (f *Faults) Report(ctx context.Context, topic string, cause error, now time.Time) error {
	if !f.note(topic, cause != nil, now) {
		return nil
	}
	prefix := f.Prefix + "/" + url.QueryEscape(topic) + "/"
	name := fmt.Sprintf("%s%018d", prefix, value.TimeOf(now))
	if cause == nil {
		return deleteBefore(ctx, f.Store, prefix, name+"~")
	}
	data, err := json.Marshal(Fault{FormatVersion, topic, cause.Error(), now.UTC()})
	if err != nil {
		return err
	}
	if err := f.Store.Create(ctx, name, data); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	return deleteBefore(ctx, f.Store, prefix, name)
}

// note remembers whether topic has a fault, and reports whether the store must be told.
func (f *Faults) note(topic string, failing bool, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	last, standing := f.written[topic]
	if !failing {
		delete(f.written, topic)
		return standing
	}
	if now.Sub(last) < faultRenewal {
		return false
	}
	if f.written == nil {
		f.written = map[string]time.Time{}
	}
	f.written[topic] = now
	return true
}

// Current returns the faults that stand.
func (f *Faults) Current(ctx context.Context, now time.Time) ([]Fault, error) {
	names, err := f.Store.List(ctx, f.Prefix+"/")
	if err != nil {
		return nil, err
	}
	var faults []Fault
	for _, name := range names {
		data, err := f.Store.Get(ctx, name)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		var fault Fault
		if json.Unmarshal(data, &fault) != nil {
			return nil, fmt.Errorf("state object %s: %w", name, ErrDamaged)
		}
		if now.Sub(fault.Time) < faultLife {
			faults = append(faults, fault)
		}
	}
	return faults, nil
}
