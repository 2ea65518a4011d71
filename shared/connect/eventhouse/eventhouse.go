// Package eventhouse streams rows into a table of a Fabric Eventhouse or of
// Azure Data Explorer.
//
// Kusto drops a field that its mapping lacks, and stores NULL for a value of
// the wrong type, both without an error. So rows are checked here against the
// columns that [Definition] maps, and the mapping's name changes with them.
package eventhouse

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sluice/shared/connect/kit/rest"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// Scope is that of an Entra token for any Kusto cluster.
const Scope = "https://kusto.kusto.windows.net/.default"

const (
	requestBytes = 4_000_000
	// Kusto cuts a longer string, and stores NULL for a longer dynamic value.
	maxValueBytes = 1 << 20
	// wholeRowColumn holds a row whose columns are not known beforehand.
	wholeRowColumn = "Row"
)

// Config describes one output.
type Config struct {
	Output          string // "job/output"
	Database, Table string
	Mapping         string // one of the user's own; by default, that of Definition
	Columns         []sink.Column
	Selected        sink.Selection
}

// columns returns the table's columns, or none if a row goes into one column whole.
func (c *Config) columns() []sink.Column {
	if len(c.Columns) > 0 || c.Selected.Star {
		return c.Columns
	}
	var columns []sink.Column
	for _, name := range c.Selected.Names {
		columns = append(columns, sink.Column{Name: name, Type: sink.MustType("dynamic")})
	}
	return columns
}

// Service returns the checks of a row.
func Service(c Config) sink.Service {
	table := sink.NewTable(c.Table, c.columns())
	service := sink.Service{Output: c.Output, Traits: sink.Traits{Delivery: sink.Cursor, MaxRows: 10_000, MaxBytes: requestBytes * 3 / 4}}
	if len(table.Columns) > 0 {
		service.Fault = table.Admit(c.Selected)
	}
	service.Encode = func(row *sink.Row, item *sink.Item) (err error) {
		if len(table.Columns) == 0 {
			item.Data = append(item.Data, row.Data...)
		} else if item.Data, err = table.Reshape(row); err != nil {
			return err
		}
		// An integer past 64 bits would become a real.
		item.Data, _ = sink.QuoteIntegers(item.Data, 0, func(v value.Value) bool { return v.Kind() != value.Bigint })
		return checkSize(item.Data, len(table.Columns) == 0)
	}
	return service
}

func checkSize(row []byte, whole bool) error {
	limit := requestBytes - sink.RowIDBytes
	if whole {
		limit = maxValueBytes - sink.RowIDBytes
	}
	if len(row) > limit {
		return fmt.Errorf("the row has %d bytes, and the limit of Kusto is %d", len(row), limit)
	}
	if len(row) <= maxValueBytes {
		return nil
	}
	for name, v := range value.RawComposite(value.Record, row, false).Fields() {
		if size := len(sink.AsText(v).Text()); size > maxValueBytes {
			return fmt.Errorf("column %s has %d bytes, and the limit of Kusto is %d", name.Text(), size, maxValueBytes)
		}
	}
	return nil
}

type transport struct {
	client *rest.Client
	config Config
	label  string
}

// New returns the transport to a table of the cluster whose query URI client calls.
func New(client *rest.Client, config Config) sink.Transport {
	config.Mapping = config.mappingName()
	return &transport{client, config, "Kusto table " + config.Database + "/" + config.Table}
}

func (*transport) Limits() sink.Limits {
	return sink.Limits{Bytes: requestBytes, Overhead: sink.RowIDBytes}
}

// Send blames no row for a 400: rows are checked beforehand, so it means a
// missing table, mapping or streaming policy.
func (t *transport) Send(ctx context.Context, items []sink.Item) error {
	var body []byte
	for _, item := range items {
		body = append(sink.AppendWith(body, item.Data, sink.RowIDColumn, item.ID), '\n')
	}
	_, err := t.client.Do(ctx, rest.Request{
		Method: http.MethodPost, Path: []string{"v1", "rest", "ingest", t.config.Database, t.config.Table},
		Query: url.Values{"streamFormat": {"Json"}, "mappingName": {t.config.Mapping}}, Body: body,
	})
	return t.classify(err)
}

func (t *transport) Check(ctx context.Context) error {
	command := fmt.Sprintf(".show table %s ingestion json mapping %s", quoteName(t.config.Table), quote(t.config.Mapping))
	body, err := json.Marshal(map[string]string{"db": t.config.Database, "csl": command})
	if err == nil {
		_, err = t.client.Do(ctx, rest.Request{Method: http.MethodPost, Path: []string{"v1", "rest", "mgmt"}, Body: body})
	}
	return t.classify(err)
}

func (t *transport) classify(err error) error {
	status := rest.Status(err)
	if err = rest.Classify(t.label, err); status == http.StatusBadRequest || status == http.StatusNotFound {
		return fmt.Errorf("%w; run the commands that `sluice generate` writes, and allow five minutes", err)
	}
	return err
}

func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`).Replace(text) + "'"
}

func quoteName(name string) string { return "[" + quote(name) + "]" }
