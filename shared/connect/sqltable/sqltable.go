// Package sqltable writes rows to a table of Azure SQL, PostgreSQL or the
// embedded SQLite.
//
// Each stream's mark is kept in the same transaction as its rows, so a row
// lands once and the table needs no key. The three differ only in their
// [Database]. Start at [New].
package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"sluice/shared/runtime/sink"
)

// Names that Sluice adds to a database.
const (
	marksTable   = "sluice_marks"
	originColumn = "sluice_origin" // of a table that is written by key
)

// Config describes one output.
type Config struct {
	Output     string        // "job/output"
	Table      string        // with or without its schema
	Columns    []sink.Column // as the job declares them; a real table's own take their place
	Postgres   bool          // the declared columns are PostgreSQL's
	Key        []string      // a row replaces the one with the same key; empty to append
	Accumulate []string      // these are added to the row that is replaced
	Selected   sink.Selection
}

// A Database is one connection setting: a pool and its dialect.
type Database interface {
	// Query returns the result of a query as JSON lines.
	Query(ctx context.Context, query string) ([]byte, error)
	io.Closer

	pool(ctx context.Context) (*sql.DB, error)
	statements() *statements

	// describe reads the table's writable columns. A table that gains columns
	// as they appear first gains the names in more.
	describe(ctx context.Context, c *Config, more []string) (*table, error)

	// put stores rows that have distinct keys, naming only the given columns.
	put(ctx context.Context, tx *sql.Tx, t *table, columns []int, rows []row) error

	// classify turns an error of the driver into one of the classes of package sink.
	classify(err error) error
}

// statements are the fixed texts of a dialect.
type statements struct {
	lockMark      string // (output, stream) gives next, enqueued and cut, or no row
	saveMark      string // (output, stream, next, enqueued, cut)
	savepoint     string
	backtrack     string // to the savepoint
	dropSavepoint string // empty if there is no need
}

// A table's columns are read again this often, and sooner when a row does not fit.
const (
	describeEvery = time.Minute
	describeFloor = time.Second
)

// Sink implements [sink.Sink].
type Sink struct {
	db     Database
	config Config
	table  atomic.Pointer[table]
}

// New returns the sink of one output. On an embedded database it is a [sink.Reader].
func New(db Database, config Config) sink.Sink {
	s := &Sink{db: db, config: config}
	if local, ok := db.(*embedded); ok {
		return struct {
			sink.Sink
			sink.Reader
		}{s, embeddedReader{local, config.Table}}
	}
	return s
}

// Traits implements [sink.Sink].
func (*Sink) Traits() sink.Traits { return sink.Traits{Delivery: sink.Idempotent} }

// Close implements [sink.Sink]. The database belongs to whoever made it.
func (*Sink) Close() error { return nil }

// Check implements [sink.Sink].
func (s *Sink) Check(ctx context.Context) error {
	_, err := s.describe(ctx, nil)
	return s.explain(s.db.classify(err))
}

// Write implements [sink.Sink].
func (s *Sink) Write(ctx context.Context, batch *sink.Batch) error {
	if len(batch.Rows) == 0 {
		return nil
	}
	return s.explain(sink.Retry(ctx, func() error {
		w, err := s.fit(ctx, batch)
		if err == nil {
			err = w.commit(ctx)
		}
		if err = s.db.classify(err); errors.Is(err, sink.ErrSetup) {
			s.table.Store(nil)
		}
		return err
	}))
}

func (s *Sink) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", s.config.Table, err)
}

func (s *Sink) describe(ctx context.Context, more []string) (*table, error) {
	t, err := s.db.describe(ctx, &s.config, more)
	if err == nil {
		err = t.bind(&s.config)
	}
	if err != nil {
		return nil, err
	}
	s.table.Store(t)
	return t, nil
}

// fit checks the batch against the table. No row is rejected on the word of an
// old description: someone may just have added or widened its column.
func (s *Sink) fit(ctx context.Context, batch *sink.Batch) (w *write, err error) {
	t := s.table.Load()
	if t == nil || time.Since(t.described) > describeEvery {
		t, err = s.describe(ctx, nil)
		if err != nil {
			return nil, err
		}
	}
	w, unknown := s.newWrite(t, batch)
	if len(w.misfits) == 0 || (!t.open || len(unknown) == 0) && time.Since(t.described) < describeFloor {
		return w, nil
	}
	t, err = s.describe(ctx, unknown)
	if err != nil {
		return nil, err
	}
	w, _ = s.newWrite(t, batch)
	return w, nil
}
