// Package memory is an object store that lives as long as its process. It is
// for tests and for runs that keep nothing.
package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sluice/shared/runtime/store"
)

// Store implements [store.Store].
type Store struct {
	mu      sync.RWMutex
	objects map[string]string
}

// New returns an empty store.
func New() *Store { return &Store{objects: map[string]string{}} }

// Create implements [store.Store].
func (s *Store) Create(_ context.Context, name string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.objects[name]; exists {
		return fmt.Errorf("%s: %w", name, store.ErrExists)
	}
	s.objects[name] = string(data)
	return nil
}

// Get implements [store.Store].
func (s *Store) Get(_ context.Context, name string) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	data, exists := s.objects[name]
	if !exists {
		return nil, fmt.Errorf("%s: %w", name, store.ErrNotFound)
	}
	return []byte(data), nil
}

// List implements [store.Store].
func (s *Store) List(_ context.Context, prefix string) ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var names []string
	for name := range s.objects {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Delete implements [store.Store].
func (s *Store) Delete(_ context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, name)
	return nil
}
