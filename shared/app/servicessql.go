package app

import (
	"context"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"sluice/shared/connect/sqltable"
)

func (s *Services) database(connection string, postgres bool) (sqltable.Database, error) {
	return client(s, "sql/"+connection, func() (sqltable.Database, error) {
		switch {
		case s.Embedded(connection):
			return sqltable.Embedded(s.dataPath("sql", connection+".db")), nil
		case postgres:
			return s.postgres(s.connection(connection))
		}
		return s.sqlServer(s.connection(connection))
	})
}

// QueryRows returns the result of a query, such as SQL reference data, as JSON lines.
func (s *Services) QueryRows(ctx context.Context, connection, query string) ([]byte, error) {
	c := s.connection(connection)
	// A reference has no type, so the setting's form says which database it is.
	postgres := strings.HasPrefix(c.secret(), "postgres") || strings.HasPrefix(c.secret(), "host=") || c.part("user") != ""
	db, err := s.database(connection, postgres)
	if err != nil {
		return nil, err
	}
	return db.Query(ctx, query)
}

func tokens(credential azcore.TokenCredential, scope string) sqltable.Tokens {
	return func(ctx context.Context) (string, error) {
		token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		return token.Token, err
	}
}

func (s *Services) sqlServer(c connection) (sqltable.Database, error) {
	const form = "a connection string, Server=...;Database=...;"
	text := c.secret()
	if text == "" {
		if c.part("server") == "" || c.part("database") == "" {
			return nil, c.missing(form, "server", "database")
		}
		text = "Server=" + c.part("server") + ";Database=" + c.part("database") + ";Authentication=Active Directory Default"
	}
	db, err := sqltable.SQLServer(text, func(managed bool, clientID string) sqltable.Tokens {
		credential := s.Credential(c.name)
		if managed || clientID != "" {
			credential = s.credential(true, clientID, "", "")
		}
		return tokens(credential, "https://database.windows.net/.default")
	})
	return db, c.malformed(err, form+" with a password, or with Authentication=Active Directory Default or Managed Identity")
}

func (s *Services) postgres(c connection) (sqltable.Database, error) {
	const form = "a URL, postgres://<user>:<password>@<host>/<database>"
	if text := c.secret(); text != "" {
		db, err := sqltable.Postgres(text, nil)
		return db, c.malformed(err, form)
	}
	if c.part("server") == "" || c.part("database") == "" || c.part("user") == "" {
		return nil, c.missing(form, "server", "database", "user")
	}
	address := url.URL{Scheme: "postgres", User: url.User(c.part("user")), Host: c.part("server"), Path: c.part("database"), RawQuery: "sslmode=verify-full"}
	return sqltable.Postgres(address.String(), tokens(s.Credential(c.name), "https://ossrdbms-aad.database.windows.net/.default"))
}
