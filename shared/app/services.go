package app

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"sluice/shared/app/job"
	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/blob/folder"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/eventhub/localhub"
	"sluice/shared/connect/localstate"
	"sluice/shared/runtime/store"
)

// Where a job's state and dead letters are kept.
const (
	stateConnection = "SluiceState"
	stateContainer  = "sluice"
)

// ServicesOptions say where connections come from.
type ServicesOptions struct {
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

// Services turns connection names into stores, hubs and sinks, real or
// embedded. Its methods are safe for concurrent use.
type Services struct {
	options ServicesOptions

	mu      sync.Mutex
	clients map[string]any // by kind and name
}

// NewServices dials and opens nothing: each client does that on first use.
func NewServices(o ServicesOptions) *Services {
	if o.Settings == nil {
		o.Settings = func(string) string { return "" }
	}
	return &Services{options: o, clients: map[string]any{}}
}

// Close closes every client and embedded file.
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

// client returns the one client with this key. A client that loses the race to
// be first has opened nothing, so it is just dropped.
func client[T any](s *Services, key string, build func() (T, error)) (T, error) {
	s.mu.Lock()
	found, ok := s.clients[key]
	s.mu.Unlock()
	if ok {
		return found.(T), nil
	}
	built, err := build()
	if err != nil {
		return built, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.clients[key]; ok {
		return found.(T), nil
	}
	s.clients[key] = built
	return built, nil
}

// Embedded reports whether the embedded service stands in for a connection.
func (s *Services) Embedded(connection string) bool {
	return s.options.Local && !s.connection(connection).isSet()
}

// dataPath returns a place in the data folder. Each name stays one name.
func (s *Services) dataPath(names ...string) string {
	path := s.options.DataDir
	for _, name := range names {
		path = filepath.Join(path, blobpath.Escape(name))
	}
	return path
}

// StateConnection returns the connection of [Services.Store].
func (s *Services) StateConnection() string {
	if s.connection(stateConnection).isSet() {
		return stateConnection
	}
	return job.DefaultStorageConnection
}

// Store returns the store of the jobs' state and dead letters.
func (s *Services) Store() (store.Store, error) {
	if s.Embedded(s.StateConnection()) {
		path := s.dataPath("state.db")
		return client(s, path, func() (store.Store, error) { return localstate.New(path), nil })
	}
	return s.Container(s.StateConnection(), stateContainer)
}

// Container returns a blob container, which the first write makes if it is missing.
func (s *Services) Container(connection, container string) (store.Store, error) {
	if s.Embedded(connection) {
		path := s.dataPath("blob", container)
		return client(s, path, func() (store.Store, error) { return folder.New(path), nil })
	}
	return s.blobContainer(s.connection(connection), container)
}

// Hub returns an input's hub, read through its consumer group. An embedded one
// is a [*localhub.Hub].
func (s *Services) Hub(in job.Input) (hub.Hub, error) {
	if s.Embedded(in.Connection) {
		// Hubs are not told apart by connection: one job may send through a
		// setting of its own to the hub that another reads.
		path := s.dataPath("hubs", strings.ToLower(in.Hub)+".db")
		return client(s, path, func() (hub.Hub, error) {
			return localhub.New(path, localhub.Options{Partitions: in.Partitions, Retention: time.Duration(in.RetentionDays) * 24 * time.Hour}), nil
		})
	}
	return s.eventHub(s.connection(in.Connection), in.Hub, in.ConsumerGroup)
}
