package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

const sqlServerMarks = `IF OBJECT_ID(N'dbo.` + marksTable + `') IS NULL
CREATE TABLE dbo.` + marksTable + ` (
    [output] nvarchar(250) COLLATE Latin1_General_BIN2 NOT NULL,
    [stream] nvarchar(200) COLLATE Latin1_General_BIN2 NOT NULL,
    [next] bigint NOT NULL,
    [enqueued] bigint NOT NULL,
    [cut] bigint NOT NULL,
    PRIMARY KEY ([output], [stream])
);`

var sqlServerStatements = statements{
	// HOLDLOCK also locks the gap where a stream's first mark will go.
	lockMark: "SELECT [next], [enqueued], [cut] FROM dbo." + marksTable + " WITH (UPDLOCK, HOLDLOCK) WHERE [output] = @p1 AND [stream] = @p2",
	saveMark: "UPDATE dbo." + marksTable + " SET [next] = @p3, [enqueued] = @p4, [cut] = @p5 WHERE [output] = @p1 AND [stream] = @p2; " +
		"IF @@ROWCOUNT = 0 INSERT INTO dbo." + marksTable + " ([output], [stream], [next], [enqueued], [cut]) VALUES (@p1, @p2, @p3, @p4, @p5);",
	savepoint: "SAVE TRANSACTION chunk",
	backtrack: "ROLLBACK TRANSACTION chunk",
}

// Type 189 is rowversion, which like the others left out cannot be written.
const sqlServerColumns = `SELECT c.name, COALESCE(TYPE_NAME(c.system_type_id), N''), c.max_length, c.precision, c.scale, c.is_nullable,
    c.default_object_id, COALESCE(CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int), 0)
FROM sys.columns AS c
WHERE c.object_id = OBJECT_ID(@p1) AND c.is_identity = 0 AND c.is_computed = 0 AND c.generated_always_type = 0 AND c.system_type_id <> 189
ORDER BY c.column_id`

type sqlServer struct{ remote }

func (sqlServer) statements() *statements { return &sqlServerStatements }

func (s sqlServer) Query(ctx context.Context, query string) ([]byte, error) {
	return queryLines(ctx, s.db, query, func(typeName string, data []byte) value.Value {
		var id mssql.UniqueIdentifier
		if typeName == "UNIQUEIDENTIFIER" && id.Scan(data) == nil {
			return value.Text(strings.ToLower(id.String()))
		}
		return textOrNumber(typeName, data)
	})
}

func bracket(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

func (s sqlServer) describe(ctx context.Context, c *Config, _ []string) (*table, error) {
	t := &table{quoted: quoteName(c.Table, bracket)}
	rows, err := s.db.QueryContext(ctx, sqlServerColumns, t.quoted)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var columns []sink.Column
	for rows.Next() {
		var listed listedColumn
		if err := rows.Scan(&listed.name, &listed.kind, &listed.bytes, &listed.precision, &listed.scale, &listed.nullable, &listed.defaultID, &listed.codePage); err != nil {
			return nil, err
		}
		column, wire := listed.column()
		columns = t.add(columns, column, wire)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, missingTable()
	}
	t.Table = sink.NewTable(c.Table, columns)
	if _, err := s.db.ExecContext(ctx, sqlServerMarks); err != nil {
		return nil, fmt.Errorf("create %s, whose definition `sluice generate` writes: %w", marksTable, err)
	}
	return t, nil
}

// A listedColumn is a row of sys.columns.
type listedColumn struct {
	name, kind                                   string
	bytes, precision, scale, defaultID, codePage int
	nullable                                     bool
}

// column returns the checks for a column, and its type in OPENJSON.
func (l listedColumn) column() (sink.Column, string) {
	declaration := l.kind
	switch {
	case l.kind == "decimal" || l.kind == "numeric":
		declaration += fmt.Sprintf("(%d,%d)", l.precision, l.scale)
	case l.kind == "datetime2" || l.kind == "datetimeoffset":
		declaration += fmt.Sprintf("(%d)", l.scale)
	case (l.kind == "nvarchar" || l.kind == "nchar") && l.bytes > 0:
		declaration += fmt.Sprintf("(%d)", l.bytes/2)
	case (l.kind == "varchar" || l.kind == "char") && l.bytes > 0:
		declaration += fmt.Sprintf("(%d)", l.bytes)
	case l.kind == "text":
		declaration = "varchar"
	}
	// A type that we do not know gets text, for the server to convert.
	column, _ := sink.ParseColumn(l.name, declaration)
	column.Name, column.NotNull, column.HasDefault = l.name, !l.nullable, l.defaultID != 0
	if column.Charset == sink.Western && l.codePage != 1252 {
		column.Charset = sink.ASCII
		if l.codePage == 65001 {
			column.Charset = sink.UTF8
		}
	}
	switch {
	case l.kind == "binary" || l.kind == "varbinary" || l.kind == "image":
		return column, "varbinary(max)" // from base64
	// OPENJSON cuts text without an error, so its type is never the narrower one.
	case column.Class == sink.Text && column.Length > 0 && column.Length <= 4000:
		return column, "nvarchar(4000)"
	case column.Class == sink.Text || column.Class == sink.JSON || column.Class == sink.Any:
		return column, "nvarchar(max)"
	}
	return column, column.Type.Name
}

func (sqlServer) put(ctx context.Context, tx *sql.Tx, t *table, columns []int, rows []row) error {
	var names, sources, shape []string
	for i, place := range columns {
		names, sources = append(names, bracket(t.Columns[place].Name)), append(sources, fmt.Sprintf("s.c%d", i))
		shape = append(shape, fmt.Sprintf("c%d %s '$[%[1]d]'", i, t.wire[place]))
	}
	if len(t.key) > 0 {
		names, sources = append(names, originColumn), append(sources, "s.origin")
		shape = append(shape, fmt.Sprintf("origin char(%d) '$[%d]'", sink.StampLength, len(columns)))
	}
	into, values := "("+strings.Join(names, ", ")+")", strings.Join(sources, ", ")
	from := "OPENJSON(@p1) WITH (" + strings.Join(shape, ", ") + ") AS s"
	text := fmt.Sprintf("INSERT INTO %s %s SELECT %s FROM %s;", t.quoted, into, values, from)
	if len(t.key) > 0 {
		var match []string
		for i, place := range columns {
			if slices.Contains(t.key, place) {
				match = append(match, fmt.Sprintf("t.%s = %s", names[i], sources[i]))
			}
		}
		// SERIALIZABLE locks the absent keys too. It ends with this statement's scope.
		text = fmt.Sprintf("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; MERGE INTO %s AS t USING (SELECT * FROM %s) AS s ON %s "+
			"WHEN MATCHED THEN UPDATE SET %s WHEN NOT MATCHED THEN INSERT %s VALUES (%s);",
			t.quoted, from, strings.Join(match, " AND "), t.assignments(columns, names, sources, "varbinary(128)"), into, values)
	}
	_, err := tx.ExecContext(ctx, text, t.payload(columns, rows))
	return err
}

var (
	// Duplicate key, NULL, constraint, too long, conversions, overflows, a key or
	// row that is too large, bad XML or JSON, and one row merged twice.
	sqlServerRowFaults = []int32{2601, 2627, 515, 547, 2628, 8152, 220, 232, 241, 242, 244, 245, 248, 295, 8114, 8115, 8169, 511, 1946, 9400, 13609, 13612, 8672}
	// Deadlock, resource limits and a busy service.
	sqlServerThrottles = []int32{1205, 1222, 10928, 10929, 10936, 40501, 49918, 49919, 49920}
	// Syntax (an old compatibility level), a type that takes no text, column, table, permissions, login, firewall, and a full database.
	sqlServerSetupFaults = []int32{102, 156, 319, 206, 257, 207, 208, 229, 230, 262, 916, 2760, 18456, 40615, 47073, 1105, 40544}
)

func (sqlServer) classify(err error) error {
	failure, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return err
	}
	// The last message is often only "the statement has been terminated".
	for _, message := range slices.Concat(failure.All, []mssql.Error{failure}) {
		switch {
		case slices.Contains(sqlServerRowFaults, message.Number):
			return &sink.Refusal{Item: sink.Unknown, Reason: message.Message}
		case slices.Contains(sqlServerThrottles, message.Number):
			return &sink.Throttle{Err: err}
		case slices.Contains(sqlServerSetupFaults, message.Number):
			return sink.Setupf("%v", err)
		}
	}
	return err
}
