// Package memory is an object store that lives as long as its process. It is
// for tests and for runs that keep nothing.
package memory

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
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
func (s *Store) Get(ctx context.Context, name string) ([]byte, error) {
	return s.GetRange(ctx, name, 0, math.MaxInt64)
}

// CreateFrom implements [store.Store].
func (s *Store) CreateFrom(ctx context.Context, name string, write func(io.Writer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	return s.Create(ctx, name, data.Bytes())
}

// GetRange implements [store.Store].
func (s *Store) GetRange(_ context.Context, name string, offset, length int64) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	data, exists := s.objects[name]
	if !exists {
		return nil, fmt.Errorf("%s: %w", name, store.ErrNotFound)
	}
	data = data[min(offset, int64(len(data))):]
	return []byte(data[:min(length, int64(len(data)))]), nil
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
