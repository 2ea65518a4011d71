package app

import (
	"fmt"

	"sluice/shared/hub"
	"sluice/shared/sink"
	"sluice/shared/sink/cosmos"
	"sluice/shared/sink/sqltable"
	"sluice/shared/store"
)

func (c connection) unreachable(suffix string) error {
	if !c.isSet() {
		return c.missing("a connection string", suffix)
	}
	return fmt.Errorf("connection %s: this build has only the embedded service", c.name)
}

func (s *Services) blobContainer(c connection, _ string) (store.Store, error) {
	return nil, c.unreachable("accountName")
}

func (s *Services) eventHub(c connection, _, _ string) (hub.Hub, error) {
	return nil, c.unreachable("fullyQualifiedNamespace")
}

func (s *Services) cosmosContainer(c connection, _ cosmos.Config) (sink.Transport, error) {
	return nil, c.unreachable("accountEndpoint")
}

func (s *Services) postgres(c connection) (sqltable.Database, error) {
	return nil, c.unreachable("server")
}

func (s *Services) sqlServer(c connection) (sqltable.Database, error) {
	return nil, c.unreachable("server")
}
