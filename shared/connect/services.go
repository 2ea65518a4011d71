package connect

import (
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"sluice/shared/connect/blob/blobpath"
)

// Options say where connections come from.
type Options struct {
	// Settings returns an app setting, or "".
	Settings func(name string) string
	// Local picks the embedded service for every connection that is not set.
	// Otherwise such a connection is an error.
	Local   bool
	DataDir string
	// Credential signs in to connections that have no secret. If it is nil, one
	// is made from the connection's settings when it is first needed.
	Credential azcore.TokenCredential
}

// Services holds an app's settings, and the clients that its connectors have made from them.
// Its methods are safe for concurrent use.
type Services struct {
	options Options

	mu      sync.Mutex
	clients map[string]any // by the key given to Shared
}

// NewServices dials and opens nothing: each client does that on first use.
func NewServices(o Options) *Services {
	if o.Settings == nil {
		o.Settings = func(string) string { return "" }
	}
	return &Services{options: o, clients: map[string]any{}}
}

// Connection returns the connection with that name, whether or not it is set.
func (s *Services) Connection(name string) Connection { return Connection{Name: name, Services: s} }

// Embedded reports whether the embedded service stands in for a connection.
func (s *Services) Embedded(connection string) bool { return s.Connection(connection).Embedded() }

// DataPath returns a place in the folder of the embedded services. Each name becomes exactly one part of the path.
func (s *Services) DataPath(names ...string) string {
	path := s.options.DataDir
	for _, name := range names {
		path = filepath.Join(path, blobpath.Escape(name))
	}
	return path
}

// Close closes every shared client that is an [io.Closer].
func (s *Services) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, client := range s.clients {
		if closer, ok := client.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	clear(s.clients)
	return errors.Join(errs...)
}

// Shared returns the app's one client with this key, and calls build if there is none yet.
// build must dial and open nothing: if two callers race, the loser's client is dropped without being closed.
func Shared[T any](s *Services, key string, build func() (T, error)) (T, error) {
	s.mu.Lock()
	found, ok := s.clients[key]
	s.mu.Unlock()
	if ok {
		return found.(T), nil
	}

	// The lock is not held here, because build may ask for another shared client.
	built, err := build()
	if err != nil {
		return built, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if winner, ok := s.clients[key]; ok {
		return winner.(T), nil
	}
	s.clients[key] = built
	return built, nil
}
