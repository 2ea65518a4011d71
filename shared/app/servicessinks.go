package app

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"sluice/shared/app/job"
	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/blob/files"
	"sluice/shared/connect/cosmos"
	"sluice/shared/connect/discard"
	"sluice/shared/connect/eventhouse"
	"sluice/shared/connect/eventhub/hubsink"
	"sluice/shared/connect/kit/localtable"
	"sluice/shared/connect/powerbi"
	"sluice/shared/connect/servicebus"
	"sluice/shared/connect/sqltable"
	"sluice/shared/connect/tablestorage"
	"sluice/shared/connect/webhook"
	"sluice/shared/runtime/sink"
)

// An outputSpec is an output with what its job and query say of it.
type outputSpec struct {
	job.Output
	id       string // "job/output"
	selected sink.Selection
}

func newOutputSpec(jobName, name string, out job.Output, columns []string, star bool) outputSpec {
	return outputSpec{out, jobName + "/" + name, sink.Selection{Names: columns, Star: star}}
}

// Sink returns the sink of one output. columns are those that the query
// selects, and star says whether rows can have more.
func (s *Services) Sink(jobName, name string, out job.Output, columns []string, star bool) (sink.Sink, error) {
	made, err := s.sink(newOutputSpec(jobName, name, out, columns, star))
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
	case job.OutputEventHub:
		return s.hubSink(o)
	case job.OutputPowerBI:
		return s.powerBISink(o)
	case job.OutputEventhouse:
		return s.eventhouseSink(o)
	case job.OutputHTTP:
		return s.httpSink(o)
	case job.OutputServiceBus:
		config := servicebus.Config{Output: o.id, Entity: o.Queue + o.Topic, PartitionKey: o.PartitionKey.First(), PropertyColumns: o.PropertyColumns, Selected: o.selected}
		return s.sender(o, servicebus.Service(config), config.Entity, func(c connection) (sink.Transport, error) { return s.serviceBus(c, config) })
	case job.OutputTable:
		config := tablestorage.Config{Output: o.id, Table: o.Table, PartitionKey: o.PartitionKey.First(), RowKey: o.RowKey, Selected: o.selected}
		return s.sender(o, tablestorage.Service(config), o.Table, func(c connection) (sink.Transport, error) { return s.storageTable(c, o.Table) })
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

func (o outputSpec) eventhouseConfig() eventhouse.Config {
	return eventhouse.Config{Output: o.id, Database: o.Database, Table: o.Table, Mapping: o.Mapping, Columns: o.DeclaredColumns(), Selected: o.selected}
}

// Definition returns the script that makes an output's table, and its file's
// extension. Both are empty if the output needs none.
func Definition(jobName, name string, out job.Output, columns []string, star bool) (extension, script string) {
	switch o := newOutputSpec(jobName, name, out, columns, star); o.Type {
	case job.OutputSQL, job.OutputPostgres:
		return ".sql", sqltable.Definition(o.sqlConfig())
	case job.OutputEventhouse:
		return ".kql", eventhouse.Definition(o.eventhouseConfig())
	}
	return "", ""
}

func (s *Services) hubSink(o outputSpec) (sink.Sink, error) {
	h, err := s.Hub(job.Input{Hub: o.Hub, Connection: o.Connection})
	if err != nil {
		return nil, err
	}
	return hubsink.New(h, hubsink.Config{
		Output: o.id, PartitionKey: o.PartitionKey.First(), PropertyColumns: o.PropertyColumns, RowsPerMessage: o.RowsPerMessage, Selected: o.selected,
	}), nil
}

func (s *Services) powerBISink(o outputSpec) (sink.Sink, error) {
	config := powerbi.Config{Output: o.id, Workspace: o.Workspace, Dataset: o.Dataset, Table: o.Table, Columns: o.DeclaredColumns(), Selected: o.selected}
	return s.sender(o, powerbi.Service(config), o.Dataset+"."+o.Table, func(c connection) (sink.Transport, error) {
		scope := powerbi.Scope
		if c.secret() != "" {
			scope = "" // a push URL holds its own key
		}
		client, err := s.restClient(c, "a dataset's push URL", powerbi.Endpoint, scope)
		if err != nil {
			return nil, err
		}
		config.Workspace = cmp.Or(config.Workspace, c.part("workspace"))
		return powerbi.New(client, config), nil
	})
}

func (s *Services) eventhouseSink(o outputSpec) (sink.Sink, error) {
	config := o.eventhouseConfig()
	return s.sender(o, eventhouse.Service(config), o.Database+"."+o.Table, func(c connection) (sink.Transport, error) {
		client, err := s.restClient(c, "the cluster's query URI", "", eventhouse.Scope)
		return eventhouse.New(client, config), err
	})
}

func (s *Services) httpSink(o outputSpec) (sink.Sink, error) {
	config := webhook.Config{Output: o.id, MaxRows: o.MaxRows, MaxBytes: o.MaxKB << 10}
	return s.sender(o, webhook.Service(config), strings.ReplaceAll(o.id, "/", "."), func(c connection) (sink.Transport, error) {
		client, err := s.restClient(c, "the endpoint's URL", "", c.part("scope"))
		return webhook.New(client, c.part("key"), config), err
	})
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
