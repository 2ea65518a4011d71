package sqltable_test

import (
	"testing"

	"sluice/shared/testkit/outputtest"
)

func TestEmbedded(t *testing.T) {
	outputtest.RunEmbedded(t,
		outputtest.Case{Keys: "type: sql" + outputtest.Declared, Bad: outputtest.NotANumber},
		outputtest.Case{Keys: "type: sql" + upsert, Bad: `{"g":"en"}`, Keyed: true},
		outputtest.Case{Keys: "type: postgres" + outputtest.Declared + upsert, Bad: `{"k":"\u0000"}`, Keyed: true})
}

func TestSQLServerConnection(t *testing.T) {
	outputtest.RunConnection(t, "type: sql", "Server={host},{port};User ID=u;Password={secret}")
}

func TestPostgresConnection(t *testing.T) {
	outputtest.RunConnection(t, "type: postgres", "postgres://u:{secret}@{host}:{port}/db")
}

func TestMistakes(t *testing.T) {
	outputtest.ExpectMistakes(t, map[string]string{
		"type: sql, mode: upsert":                            "needs key",
		"type: sql, accumulate: n":                           "needs mode: upsert",
		"type: sql, columns: {a: integr}":                    `unknown type "integr"`,
		"type: sql, columns: {a: 'int(5)'}":                  "does not suit int",
		"type: sql, mode: upsert, key: b, columns: {a: int}": "b is not one of the declared",
	})
}
