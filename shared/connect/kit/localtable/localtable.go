// Package localtable is the embedded form of every service that takes rows in
// requests, such as Cosmos DB and Power BI: a SQLite table of JSON rows.
//
// Rows reach it through the same checks as the real service. Start at [New].
package localtable

import (
	"context"
	"database/sql"

	"sluice/shared/connect/kit/sqlite"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

var format = sqlite.Format{Version: 1, Schema: `
CREATE TABLE items (key TEXT NOT NULL UNIQUE, origin TEXT NOT NULL, row TEXT NOT NULL, properties TEXT)`}

// upsert keeps the newer of two rows with one key. Rows with no key have no stamp, and are their own repeats.
var upsert = `INSERT INTO items VALUES (?, ?, ?, nullif(?, ''))
ON CONFLICT (key) DO UPDATE SET origin = excluded.origin, row = excluded.row, properties = excluded.properties
WHERE ` + sink.ReplacesSQL("excluded.origin", "origin", "%s")

// A Table is one container, table, queue or endpoint.
type Table struct{ file *sqlite.File }

// New returns the table in the file at path, which its first use makes.
func New(path string) *Table { return &Table{sqlite.New(path, format)} }

// Sink returns the embedded form of a service. It has no rate limit.
func (t *Table) Sink(service sink.Service) sink.Sink {
	service.Traits.Pause = nil
	return sink.WithReader(sink.NewSender(service, t), t)
}

// Limits implements [sink.Transport].
func (*Table) Limits() sink.Limits { return sink.Limits{MixGroups: true} }

// Send implements [sink.Transport]. A row that is sent twice is kept once.
func (t *Table) Send(ctx context.Context, items []sink.Item) error {
	return t.file.Update(ctx, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(ctx, upsert)
		if err != nil {
			return err
		}
		defer insert.Close()
		// The driver would start a goroutine for each call that can be cancelled.
		ctx := context.WithoutCancel(ctx)
		for _, item := range items {
			_, err := insert.ExecContext(ctx, keyOf(&item), item.Stamp, string(item.Data), string(item.Properties))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// keyOf returns the item's own key, or else one that a repeat of the item has too.
func keyOf(item *sink.Item) string {
	if item.Key != "" {
		return string(value.AppendQuoted(nil, item.Group)) + item.Key
	}
	// The origin comes first, so that the index grows at its end.
	return item.Origin + item.ID[:8]
}

// Check implements [sink.Transport].
func (t *Table) Check(ctx context.Context) error {
	_, err := t.file.Writer(ctx)
	return err
}

// Read implements [sink.Reader].
func (t *Table) Read(ctx context.Context, yield func(row []byte) error) error {
	return t.file.Query(ctx, func(rows *sql.Rows) error {
		var row sql.RawBytes
		if err := rows.Scan(&row); err != nil {
			return err
		}
		return yield(row)
	}, "SELECT row FROM items ORDER BY rowid")
}

// Close closes the table's file.
func (t *Table) Close() error { return t.file.Close() }
