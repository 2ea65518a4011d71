package sqltable_test

import (
	"database/sql"
	"fmt"
	"slices"
	"testing"

	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

func TestAServerComparesStampsAsGoDoes(t *testing.T) {
	t.Run("PostgreSQL", func(t *testing.T) { compareStamps(t, "postgres", "pgx", "SLUICE_TEST_POSTGRES") })
	t.Run("SQL Server", func(t *testing.T) { compareStamps(t, "sql", "sqlserver", "SLUICE_TEST_SQL") })
}

func compareStamps(t *testing.T, outputType, driver, variable string) {
	table, connection := testenv.UniqueName(), testenv.Need(t, variable)
	keys := "type: " + outputType + ", connection: DB, table: " + table + upsert
	o := outputtest.New(t, keys+", columns: {k: int, n: int}", outputtest.Settings{"DB": connection})

	// The table is as version 0.1.0 defined it.
	script := "CREATE TABLE " + table + " (k int NOT NULL, n int, sluice_origin char(64), PRIMARY KEY (k));"
	var rows, want []string
	contests := sinktest.Contests(o.ID)
	for k, contest := range contests {
		script += fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, '%s');", table, k, contest.Stored)
		rows = append(rows, fmt.Sprintf(`{"k":%d,"n":1}`, k))
		if sink.Replaces(contest.Incoming.Stamp(o.ID), contest.Stored) {
			want = append(want, fmt.Sprint(k))
		}
	}
	db, err := sql.Open(driver, connection)
	testenv.Must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), script)
	testenv.Must(t, err)

	batch := sinktest.NewBatch(0, rows...)
	for i, contest := range contests {
		batch.Rows[i].Origin = contest.Incoming
	}
	batch.WriteTo(t, o.Open())
	slices.Sort(want)
	sinktest.ExpectCells(t, query(t, o, "SELECT k FROM "+table+" WHERE n = 1"), "k", want...)
}
