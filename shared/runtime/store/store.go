// Package store is the contract of the object store that holds a job's state
// and dead letters.
//
// Objects never change, so four calls are enough. The adapters are in the
// subfolders. Start at [Store].
package store

import (
	"context"
	"errors"
	"fmt"
)

// Errors that a caller acts on. After any other, a call may or may not have
// taken effect.
var (
	ErrExists   = errors.New("object exists")
	ErrNotFound = errors.New("no such object")
)

// ErrSetup marks a fault that a person must mend, such as a missing role.
var ErrSetup = errors.New("storage refused the request")

// A Store holds named objects. A name is a path with forward slashes. The
// methods are safe for concurrent use, also from several processes.
type Store interface {
	// Create makes the whole object durable, or returns ErrExists. Of several
	// callers, at most one succeeds. A call whose first attempt succeeded
	// unseen may get ErrExists for its own object. data is not kept.
	Create(ctx context.Context, name string, data []byte) error

	// Get returns the object, or ErrNotFound.
	Get(ctx context.Context, name string) ([]byte, error)

	// List returns the full names that start with prefix, in byte order.
	List(ctx context.Context, prefix string) ([]string, error)

	// Delete succeeds if the object is not there afterwards.
	Delete(ctx context.Context, name string) error
}

// DeleteInOrder deletes no object before those that come before it. A store
// that can delete several in one step does so.
func DeleteInOrder(ctx context.Context, s Store, names []string) error {
	if atomic, ok := s.(interface {
		DeleteAll(ctx context.Context, names []string) error
	}); ok {
		return atomic.DeleteAll(ctx, names)
	}
	for _, name := range names {
		if err := s.Delete(ctx, name); err != nil {
			return fmt.Errorf("delete %s: %w", name, err)
		}
	}
	return nil
}
