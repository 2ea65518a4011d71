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

// Tokens returns an Entra token for each new connection.
type Tokens func(ctx context.Context) (string, error)

// SQLServer returns an Azure SQL or SQL Server database, of compatibility level
// 130 or more. It dials nothing. identity is called if the connection string
// asks for Entra sign-in. The error can quote the connection string.
func SQLServer(connectionString string, identity func(managed bool, clientID string) Tokens) (Database, error) {
	config, err := msdsn.Parse(connectionString)
	// Unless told, the driver encrypts only the login and trusts any certificate.
	if _, told := config.Parameters[msdsn.Encrypt]; err == nil && !told {
		separator := ";"
		if strings.HasPrefix(connectionString, "sqlserver://") {
			separator = "?"
			if strings.Contains(connectionString, "?") {
				separator = "&"
			}
		}
		config, err = msdsn.Parse(connectionString + separator + "encrypt=true")
	}
	if err != nil {
		return nil, err
	}
	if config.Parameters[msdsn.Server] == "" {
		return nil, errors.New("the connection string names no server")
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
	connector := mssql.NewConnectorConfig(config)
	switch method := strings.ToLower(strings.ReplaceAll(config.Parameters["fedauth"], " ", "")); method {
	case "", "sqlpassword":
	case "activedirectorydefault", "activedirectorymanagedidentity", "activedirectorymsi":
		connector, err = mssql.NewSecurityTokenConnector(config, identity(method != "activedirectorydefault", config.User))
	default:
		err = errors.New("that way of signing in is not supported")
	}
	if err != nil {
		return nil, err
	}
	return sqlServer{newRemote(impatient{connector})}, nil
}

// impatient gives up on a login, during which go-mssqldb ignores its context.
type impatient struct{ driver.Connector }

func (c impatient) Connect(ctx context.Context) (driver.Conn, error) {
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

// Postgres returns a PostgreSQL database, of version 12 or later. It dials
// nothing. If there are tokens, they are the password. The error can quote the
// connection string.
func Postgres(connectionString string, tokens Tokens) (Database, error) {
	config, err := pgx.ParseConfig(connectionString)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// With no named statements, it works through PgBouncer and after an ALTER TABLE.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	connector := stdlib.GetConnector(*config, stdlib.OptionBeforeConnect(func(ctx context.Context, c *pgx.ConnConfig) (err error) {
		if tokens != nil {
			c.Password, err = tokens(ctx)
		}
		return err
	}))
	return postgres{newRemote(connector)}, nil
}
