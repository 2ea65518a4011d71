package sqltable

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"
)

// connectTimeout is what Microsoft advises, since a paused database takes time to wake.
const connectTimeout = 30 * time.Second

// newSQLServer returns an Azure SQL or SQL Server database, of compatibility level
// 130 or more. It dials nothing. identity is called if the connection string
// asks for Entra sign-in. The error can quote the connection string.
func newSQLServer(connectionString string, identity func(managed bool, clientID string) tokens) (database, error) {
	config, err := parseSQLServer(connectionString)
	if err != nil {
		return nil, err
	}
	var connector *mssql.Connector
	method := strings.ToLower(strings.ReplaceAll(config.Parameters["fedauth"], " ", ""))
	switch method {
	case "", "sqlpassword":
		connector = mssql.NewConnectorConfig(config)
	case "activedirectorydefault":
		connector, err = mssql.NewSecurityTokenConnector(config, identity(false, config.User))
	case "activedirectorymanagedidentity", "activedirectorymsi":
		connector, err = mssql.NewSecurityTokenConnector(config, identity(true, config.User))
	default:
		err = errors.New("that way of signing in is not supported")
	}
	if err != nil {
		return nil, err
	}
	return sqlServer{newRemote(timedConnector{connector})}, nil
}

// parseSQLServer reads a connection string, and gives what it leaves out Sluice's defaults.
func parseSQLServer(connectionString string) (msdsn.Config, error) {
	config, err := msdsn.Parse(connectionString)
	if err != nil {
		return config, err
	}
	// Unless told, the driver encrypts only the login and trusts any certificate.
	if _, told := config.Parameters[msdsn.Encrypt]; !told {
		config, err = msdsn.Parse(withParameter(connectionString, "encrypt=true"))
		if err != nil {
			return config, err
		}
	}
	if config.Parameters[msdsn.Server] == "" {
		return config, errors.New("the connection string names no server")
	}
	if _, told := config.Parameters[msdsn.DialTimeout]; !told {
		config.DialTimeout = connectTimeout
	}
	// The driver applies this to every read, and has no other way to leave a silent server.
	if config.ConnTimeout == 0 {
		config.ConnTimeout = 2 * time.Minute
	}
	// Rows travel as one long parameter, which small packets would send in many writes.
	if _, told := config.Parameters[msdsn.PacketSize]; !told {
		config.PacketSize = 16000
	}
	return config, nil
}

func withParameter(connectionString, parameter string) string {
	switch {
	case !strings.HasPrefix(connectionString, "sqlserver://"):
		return connectionString + ";" + parameter
	case strings.Contains(connectionString, "?"):
		return connectionString + "&" + parameter
	}
	return connectionString + "?" + parameter
}

// A timedConnector gives up on a login after connectTimeout. go-mssqldb ignores its context during a login.
type timedConnector struct{ driver.Connector }

func (c timedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	type outcome struct {
		conn driver.Conn
		err  error
	}
	done := make(chan outcome)
	go func() {
		conn, err := c.Connector.Connect(ctx)
		select {
		case done <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.conn, o.err
	case <-ctx.Done():
		return nil, fmt.Errorf("log in to SQL Server: %w", ctx.Err())
	}
}

// newPostgres returns a PostgreSQL database, of version 12 or later. It dials nothing.
// Unless token is nil, it gives the password. The error can quote the connection string.
func newPostgres(connectionString string, token tokens) (database, error) {
	config, err := pgx.ParseConfig(connectionString)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// Without named statements, the pool works through PgBouncer and after an ALTER TABLE.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	signIn := func(ctx context.Context, c *pgx.ConnConfig) (err error) {
		if token != nil {
			c.Password, err = token(ctx)
		}
		return err
	}
	return postgres{newRemote(stdlib.GetConnector(*config, stdlib.OptionBeforeConnect(signIn)))}, nil
}
