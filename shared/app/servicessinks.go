package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"sluice/shared/blobpath"
	"sluice/shared/job"
	"sluice/shared/sink"
	"sluice/shared/sink/cosmos"
	"sluice/shared/sink/discard"
	"sluice/shared/sink/files"
	"sluice/shared/sink/localtable"
	"sluice/shared/sink/sqltable"
)

// An outputSpec is an output with what its job and query say of it.
type outputSpec struct {
	job.Output
	id       string // "job/output"
	selected sink.Selection
}

// Sink returns the sink of one output. columns are those that the query
// selects, and star says whether rows can have more.
func (s *Services) Sink(jobName, name string, out job.Output, columns []string, star bool) (sink.Sink, error) {
	made, err := s.sink(outputSpec{out, jobName + "/" + name, sink.Selection{Names: columns, Star: star}})
	if err != nil {
		return nil, fmt.Errorf("output %s: %w", name, err)
	}
	return made, nil
}

func (s *Services) sink(o outputSpec) (sink.Sink, error) {
	switch o.Type {
	case job.OutputSQL, job.OutputPostgres:
		db, err := s.database(o.Connection, o.Type == job.OutputPostgres)
		if err != nil {
			return nil, err
		}
		return sqltable.New(db, o.sqlConfig()), nil
	case job.OutputCosmos:
		config := cosmos.Config{Output: o.id, Database: o.Database, Container: o.Container, PartitionKey: o.PartitionKey, DocumentID: o.DocumentID, Selected: o.selected}
		return s.sender(o, cosmos.Service(config), o.Database+"."+o.Container, func(c connection) (sink.Transport, error) {
			return s.cosmosContainer(c, config)
		})
	case job.OutputBlob:
		return s.blobSink(o)
	case job.OutputDiscard:
		return &discard.Sink{}, nil
	}
	return nil, fmt.Errorf("unknown type %q", o.Type)
}

// sender puts a service's checks before the real service or its embedded form.
func (s *Services) sender(o outputSpec, service sink.Service, destination string, dial func(connection) (sink.Transport, error)) (sink.Sink, error) {
	if s.Embedded(o.Connection) {
		path := s.dataPath(o.Type, o.Connection, destination+".db")
		table, _ := client(s, path, func() (*localtable.Table, error) { return localtable.New(path), nil })
		return table.Sink(service), nil
	}
	transport, err := dial(s.connection(o.Connection))
	if err != nil {
		return nil, err
	}
	return sink.NewSender(service, transport), nil
}

func (o outputSpec) sqlConfig() sqltable.Config {
	return sqltable.Config{
		Output: o.id, Table: o.Table, Columns: o.DeclaredColumns(), Postgres: o.Type == job.OutputPostgres,
		Key: o.Key, Accumulate: o.Accumulate, Selected: o.selected,
	}
}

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
	db, err := s.database(connection, strings.HasPrefix(c.secret(), "postgres") || strings.Contains(c.part("server"), ".postgres."))
	if err != nil {
		return nil, err
	}
	return db.Query(ctx, query)
}

func (s *Services) blobSink(o outputSpec) (sink.Sink, error) {
	path, err := blobpath.Parse(o.Path, o.DateFormat, o.TimeFormat)
	if err != nil {
		return nil, err
	}
	container, err := s.Container(o.Connection, o.Container)
	if err != nil {
		return nil, err
	}
	delimiter, _ := utf8.DecodeRuneInString(cmp.Or(o.Delimiter, ","))
	return files.New(container, files.Config{
		Output: o.id, Path: path, Format: o.Format, Delimiter: delimiter, Columns: o.DeclaredColumns(), Selected: o.selected,
		Window: o.Window, MaxRows: o.MaxRows, MaxBytes: o.SizeMB << 20,
	})
}

// CaptureSink returns the sink of an input's raw capture. A batch's stream is "hub/partition".
func (s *Services) CaptureSink(in job.Input) (sink.Sink, error) {
	c := in.Capture
	path, err := blobpath.ParseCapture(c.Path)
	if err != nil {
		return nil, err
	}
	container, err := s.Container(c.Connection, c.Container)
	if err != nil {
		return nil, err
	}
	return files.NewCapture(container, files.CaptureConfig{
		Namespace: s.Namespace(in.Connection), Path: path, Window: c.Window, MaxBytes: c.SizeMB << 20,
	}), nil
}

// Namespace returns the name of a hub connection's namespace, as Capture's paths have it.
func (s *Services) Namespace(connection string) string {
	c := s.connection(connection)
	_, host, _ := strings.Cut(c.secret(), "sb://")
	host = cmp.Or(host, c.part("fullyQualifiedNamespace"), "local") + "."
	return host[:strings.IndexAny(host, ".:/;")]
}
