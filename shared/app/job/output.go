package job

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/shared/runtime/sink"
)

// The types of output.
const (
	OutputSQL        = "sql"
	OutputPostgres   = "postgres"
	OutputCosmos     = "cosmos"
	OutputBlob       = "blob"
	OutputEventHub   = "eventhub"
	OutputPowerBI    = "powerbi"
	OutputEventhouse = "eventhouse"
	OutputServiceBus = "servicebus"
	OutputTable      = "table"
	OutputHTTP       = "http"
	OutputDiscard    = "discard"
)

// The values of onError.
const (
	OnErrorDeadLetter = "deadletter"
	// OnErrorStop makes an output wait at a row that it would otherwise skip.
	OnErrorStop = "stop"
)

// The modes of a SQL output.
const (
	ModeAppend = "append"
	ModeUpsert = "upsert"
)

// An Output is where a statement's rows go. Each type takes only its own
// keys: those with no "for" tag, and those whose tag lists it.
type Output struct {
	Type       string `yaml:"type"`
	Connection string `yaml:"connection,omitempty"`
	OnError    string `yaml:"onError,omitempty"` // deadletter or stop

	Workspace string `yaml:"workspace,omitempty" for:"powerbi"`
	Dataset   string `yaml:"dataset,omitempty"   for:"powerbi"`
	Database  string `yaml:"database,omitempty"  for:"cosmos eventhouse"`
	Table     string `yaml:"table,omitempty"     for:"sql postgres powerbi eventhouse table"`
	Container string `yaml:"container,omitempty" for:"cosmos blob"`
	Hub       string `yaml:"hub,omitempty"       for:"eventhub"`
	Queue     string `yaml:"queue,omitempty"     for:"servicebus"`
	Topic     string `yaml:"topic,omitempty"     for:"servicebus"`

	Mode       string `yaml:"mode,omitempty"       for:"sql postgres"` // append or upsert
	Key        Names  `yaml:"key,omitempty"        for:"sql postgres"`
	Accumulate Names  `yaml:"accumulate,omitempty" for:"sql postgres"`

	PartitionKey    Names  `yaml:"partitionKey,omitempty"    for:"cosmos eventhub servicebus table"` // only cosmos takes several
	DocumentID      string `yaml:"documentId,omitempty"      for:"cosmos"`
	RowKey          string `yaml:"rowKey,omitempty"          for:"table"`
	PropertyColumns Names  `yaml:"propertyColumns,omitempty" for:"eventhub servicebus"`
	RowsPerMessage  int    `yaml:"rowsPerMessage,omitempty"  for:"eventhub"`
	Mapping         string `yaml:"mapping,omitempty"         for:"eventhouse"`

	Path       string        `yaml:"path,omitempty"       for:"blob"`
	DateFormat string        `yaml:"dateFormat,omitempty" for:"blob"`
	TimeFormat string        `yaml:"timeFormat,omitempty" for:"blob"`
	Format     string        `yaml:"format,omitempty"     for:"blob"` // json, json-array, csv, avro, parquet or delta
	Delimiter  string        `yaml:"delimiter,omitempty"  for:"blob"`
	Window     time.Duration `yaml:"window,omitempty"     for:"blob"`
	SizeMB     int           `yaml:"sizeMB,omitempty"     for:"blob"`
	MaxRows    int           `yaml:"maxRows,omitempty"    for:"blob http"` // in a file or a request
	MaxKB      int           `yaml:"maxKB,omitempty"      for:"http"`

	Columns Named[string] `yaml:"columns,omitempty" for:"sql postgres powerbi eventhouse blob"` // name: type
}

// Names is a list of columns. One name can be written without the brackets.
type Names []string

// UnmarshalYAML takes a list or a single name.
func (n *Names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*n = Names{node.Value}
		return nil
	}
	return node.Decode((*[]string)(n))
}

// MarshalYAML writes a single name without brackets.
func (n Names) MarshalYAML() (any, error) {
	if len(n) == 1 {
		return n[0], nil
	}
	return []string(n), nil
}

// First returns the first name, or "".
func (n Names) First() string {
	if len(n) == 0 {
		return ""
	}
	return n[0]
}

// DeclaredColumns returns the columns of a checked output.
func (o *Output) DeclaredColumns() []sink.Column {
	var columns []sink.Column
	for _, entry := range o.Columns {
		if column, err := sink.ParseColumn(entry.Name, entry.Config); err == nil {
			columns = append(columns, column)
		}
	}
	return columns
}

// Replaces reports whether writing a row again, from another stream, replaces
// it. Otherwise that adds a second row, or adds to a total twice.
func (o *Output) Replaces() bool {
	return slices.Contains([]string{OutputCosmos, OutputTable, OutputDiscard}, o.Type) || o.Mode == ModeUpsert && len(o.Accumulate) == 0
}
