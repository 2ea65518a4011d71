// Package job reads a job's folder: job.yaml, the query and its functions.
//
// It checks what can be checked without compiling or running, and fills in
// the defaults. Start at [Load].
package job

import (
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/shared/query/diag"
)

// Names of the files in a job's folder.
const (
	ConfigFile = "job.yaml"
	QueryFile  = "query.asaql"
)

// The app settings that a connection names unless the job says otherwise.
const (
	DefaultHubConnection     = "EventHub"
	DefaultStorageConnection = "AzureWebJobsStorage"
)

// A Job is one folder under functions/, with every default filled in.
type Job struct {
	Name  string            `yaml:"-"`
	Dir   string            `yaml:"-"`
	Query string            `yaml:"-"`
	UDFs  map[string]string `yaml:"-"` // JavaScript source by name

	source *diag.Source
	root   *yaml.Node

	Inputs        Named[Input]     `yaml:"inputs"`
	References    Named[Reference] `yaml:"references,omitempty"`
	Outputs       Named[Output]    `yaml:"outputs"`
	Time          TimePolicy       `yaml:"time,omitempty"`
	Start         Start            `yaml:"start,omitempty"`
	Pace          time.Duration    `yaml:"pace,omitempty"`
	Compatibility string           `yaml:"compatibility,omitempty"`
	Dashboard     Named[Tile]      `yaml:"dashboard,omitempty"` // by title
}

// Named holds the entries of a YAML mapping in the order written.
type Named[T any] []Entry[T]

// An Entry is one input, reference or output, under the name that the query uses.
type Entry[T any] struct {
	Name   string
	Config T
}

// An Input is a stream of events.
type Input struct {
	Hub           string   `yaml:"hub"`
	Connection    string   `yaml:"connection,omitempty"`
	ConsumerGroup string   `yaml:"consumerGroup,omitempty"`
	Format        string   `yaml:"format,omitempty"`      // json, csv, avro or text
	Delimiter     string   `yaml:"delimiter,omitempty"`   // of csv
	Compression   string   `yaml:"compression,omitempty"` // none, gzip or deflate
	Partitions    int      `yaml:"partitions,omitempty"`  // used only to create the hub
	RetentionDays int      `yaml:"retentionDays,omitempty"`
	IoTHub        bool     `yaml:"iotHub,omitempty"` // the hub is an IoT Hub's built-in endpoint
	Capture       *Capture `yaml:"capture,omitempty"`
}

// Capture keeps an input's raw events as Event Hubs Capture does.
type Capture struct {
	Connection string        `yaml:"connection,omitempty"`
	Container  string        `yaml:"container,omitempty"`
	Path       string        `yaml:"path,omitempty"`
	Window     time.Duration `yaml:"window,omitempty"`
	SizeMB     int           `yaml:"sizeMB,omitempty"`
}

// A Reference is a table that the query joins: a file shipped with the job,
// a blob, or the result of a SQL query.
type Reference struct {
	File       string        `yaml:"file,omitempty"`
	Connection string        `yaml:"connection,omitempty"`
	Container  string        `yaml:"container,omitempty"`
	Path       string        `yaml:"path,omitempty"` // may hold {date} and {time}
	DateFormat string        `yaml:"dateFormat,omitempty"`
	TimeFormat string        `yaml:"timeFormat,omitempty"`
	Query      string        `yaml:"query,omitempty"`
	Format     string        `yaml:"format,omitempty"` // json or csv; by default, the name's ending
	Refresh    time.Duration `yaml:"refresh,omitempty"`
}

// TimePolicy is ASA's event ordering policy.
type TimePolicy struct {
	LateArrival Tolerance     `yaml:"lateArrival"`
	OutOfOrder  time.Duration `yaml:"outOfOrder"`
	OnLate      string        `yaml:"onLate"` // adjust or drop
}

// A Tolerance is a duration, or Unlimited.
type Tolerance time.Duration

// Unlimited is written "unlimited".
const Unlimited Tolerance = -1

// Start is the first output time: "beginning", "now", or an RFC 3339 time.
type Start string

// The two starts that are not times.
const (
	StartBeginning Start = "beginning"
	StartNow       Start = "now"
)
