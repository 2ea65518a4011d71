package job

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/runtime/sink"
)

// An outputCheck completes one output.
type outputCheck struct {
	*Output
	name   string
	report func(key, format string, args ...any)
}

// outputTypes gives each type's default connection, and its defaults and checks.
var outputTypes = map[string]struct {
	connection string
	complete   func(outputCheck)
}{
	OutputSQL:        {"Sql", outputCheck.sql},
	OutputPostgres:   {"Postgres", outputCheck.sql},
	OutputCosmos:     {"Cosmos", outputCheck.cosmos},
	OutputBlob:       {DefaultStorageConnection, outputCheck.blob},
	OutputEventHub:   {DefaultHubConnection, outputCheck.eventHub},
	OutputPowerBI:    {"PowerBI", outputCheck.powerBI},
	OutputEventhouse: {"Eventhouse", outputCheck.eventhouse},
	OutputServiceBus: {"ServiceBus", outputCheck.serviceBus},
	OutputTable:      {DefaultStorageConnection, outputCheck.table},
	OutputHTTP:       {"Http", outputCheck.http},
	OutputDiscard:    {"", func(outputCheck) {}},
}

// complete fills in the defaults of the output called name, and reports each
// mistake with the key that it is about.
func (o *Output) complete(name string, report func(key, format string, args ...any)) {
	o.Type = strings.ToLower(o.Type)
	kind, known := outputTypes[o.Type]
	if !known {
		types := strings.Join(slices.Sorted(maps.Keys(outputTypes)), ", ")
		if o.Type == "" {
			report("type", "output %s needs a type: one of %s", name, types)
		} else {
			report("type", "unknown output type %q; the types are %s", o.Type, types)
		}
		return
	}
	c := outputCheck{o, name, report}
	c.ownKeys()
	c.columns()
	c.oneOf("onError", &o.OnError, OnErrorDeadLetter, OnErrorStop)
	// The value is not quoted back: it may be a secret that was pasted here.
	o.Connection = cmp.Or(o.Connection, kind.connection)
	if strings.ContainsAny(o.Connection, "=;/ ") {
		report("connection", "connection is the name of an app setting; keep the connection string or URL in that setting")
	}
	kind.complete(c)
}

func (c outputCheck) ownKeys() {
	var own, foreign []string
	for field, v := range reflect.ValueOf(*c.Output).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if types := strings.Fields(field.Tag.Get("for")); len(types) == 0 || slices.Contains(types, c.Type) {
			own = append(own, key)
		} else if !v.IsZero() {
			foreign = append(foreign, key)
		}
	}
	for _, key := range foreign {
		c.report(key, "an output of type %s has no key %s; its keys are %s", c.Type, key, strings.Join(own, ", "))
	}
}

func (c outputCheck) columns() {
	var names []string
	for _, entry := range c.Columns {
		if _, err := sink.ParseColumn(entry.Name, entry.Config); err != nil {
			c.report("columns", "column %s: %v", entry.Name, err)
		}
		if sink.IndexOf(names, entry.Name) >= 0 {
			c.report("columns", "column %s is declared twice", entry.Name)
		}
		names = append(names, entry.Name)
	}
	for key, listed := range map[string]Names{"key": c.Key, "accumulate": c.Accumulate} {
		for _, name := range listed {
			if len(names) > 0 && sink.IndexOf(names, name) < 0 {
				c.report(key, "%s is not one of the declared columns", name)
			}
		}
	}
}

// oneOf checks a choice. The first is the default.
func (c outputCheck) oneOf(key string, choice *string, choices ...string) {
	*choice = cmp.Or(strings.ToLower(*choice), choices[0])
	if !slices.Contains(choices, *choice) {
		c.report(key, "%s is %q, and must be one of %s", key, *choice, strings.Join(choices, ", "))
	}
}

// within checks a number, after giving it its default.
func (c outputCheck) within(key string, n *int, byDefault, most int) {
	*n = cmp.Or(*n, byDefault)
	if *n < 0 || *n > most {
		c.report(key, "%s is %d, and must be from 1 to %d", key, *n, most)
	}
}

// named checks the name of something in the service.
func (c outputCheck) named(key, name, pattern, rule string) {
	if name == "" {
		c.report(key, "output %s needs a %s", c.name, key)
	} else if !regexp.MustCompile(pattern).MatchString(name) {
		c.report(key, "the %s %q must be %s", key, name, rule)
	}
}

func (c outputCheck) oneKey() {
	if len(c.PartitionKey) > 1 {
		c.report("partitionKey", "an output of type %s takes one partitionKey column", c.Type)
	}
}

func (c outputCheck) sql() {
	c.Table = cmp.Or(c.Table, c.name)
	c.named("table", c.Table, `^[^.[:cntrl:]][^[:cntrl:]]*$`, "a name or schema.name")
	c.oneOf("mode", &c.Mode, ModeAppend, ModeUpsert)
	switch {
	case c.Mode == ModeUpsert && len(c.Key) == 0:
		c.report("mode", "mode upsert needs key: the columns that identify a row")
	case c.Mode == ModeAppend && len(c.Key) > 0:
		c.report("key", "key needs mode: upsert")
	case c.Mode == ModeAppend && len(c.Accumulate) > 0:
		c.report("accumulate", "accumulate needs mode: upsert, and a key")
	}
	for _, name := range c.Accumulate {
		if sink.IndexOf(c.Key, name) >= 0 {
			c.report("accumulate", "%s is part of the key, so it cannot be accumulated", name)
		}
	}
}

func (c outputCheck) cosmos() {
	c.Database, c.Container = cmp.Or(c.Database, "sluice"), cmp.Or(c.Container, c.name)
	for key, name := range map[string]string{"database": c.Database, "container": c.Container} {
		c.named(key, name, `^[^/\\?#[:cntrl:]]+$`, `free of / \ ? and #`)
	}
	if len(c.PartitionKey) == 0 {
		c.PartitionKey = Names{"id"}
	}
	if len(c.PartitionKey) > 3 {
		c.report("partitionKey", "a partition key has at most three levels")
	}
	for i, key := range c.PartitionKey {
		c.PartitionKey[i] = strings.TrimPrefix(key, "/")
		c.named("partitionKey", c.PartitionKey[i], `^[^/]+$`, "a top-level column; select the nested field AS a column of its own")
		if sink.IndexOf(c.PartitionKey, c.PartitionKey[i]) < i {
			c.report("partitionKey", "%s is in the partition key twice", key)
		}
	}
}

var blobFormats = []string{"json", "json-array", "csv", "avro", "parquet", "delta"}

func (c outputCheck) blob() {
	c.named("container", c.Container, `^[a-z0-9](-?[a-z0-9]){1,62}$`, "3 to 63 lower-case letters, digits and single hyphens")
	c.oneOf("format", &c.Format, blobFormats...)
	c.DateFormat, c.TimeFormat = cmp.Or(c.DateFormat, blobpath.DefaultDate), cmp.Or(c.TimeFormat, blobpath.DefaultTime)
	if _, err := blobpath.Parse(c.Path, c.DateFormat, c.TimeFormat); err != nil {
		c.report("path", "%v", err)
	}
	if c.Format == "delta" && (strings.Trim(c.Path, "/") == "" || strings.Contains(c.Path, "{")) {
		c.report("path", "format delta needs a path with no tokens: the table's folder")
	}
	if c.Format == "csv" {
		c.Delimiter = cmp.Or(c.Delimiter, ",")
		if utf8.RuneCountInString(c.Delimiter) != 1 || strings.ContainsAny(c.Delimiter, "\"\r\n\x00") {
			c.report("delimiter", `delimiter must be one character, such as ";" or "\t"`)
		}
	} else if c.Delimiter != "" {
		c.report("delimiter", "delimiter needs format: csv")
	}
	c.Window = cmp.Or(c.Window, time.Minute)
	if c.Window < time.Second || c.Window > 2*time.Hour {
		c.report("window", "window is %s, and must be from 1s to 2h", c.Window)
	}
	c.within("sizeMB", &c.SizeMB, 16, 256)
	c.within("maxRows", &c.MaxRows, 0, 1e9)
}

const entityPattern, entityRule = `^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$`, "letters, digits, dots, hyphens and underscores"

func (c outputCheck) eventHub() {
	c.named("hub", c.Hub, entityPattern, entityRule)
	c.oneKey()
	c.within("rowsPerMessage", &c.RowsPerMessage, 1, 10_000)
	if c.RowsPerMessage > 1 && len(c.PropertyColumns) > 0 {
		c.report("rowsPerMessage", "propertyColumns need each row in a message of its own")
	}
}

func (c outputCheck) serviceBus() {
	c.oneKey()
	key := "queue"
	if c.Topic != "" {
		key = "topic"
	}
	if (c.Queue == "") == (c.Topic == "") {
		c.report(key, "output %s needs either a queue or a topic", c.name)
		return
	}
	c.named(key, c.Queue+c.Topic, `^[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)*$`, entityRule)
}

func (c outputCheck) powerBI() {
	c.Dataset, c.Table = cmp.Or(c.Dataset, c.name), cmp.Or(c.Table, c.name)
	if c.Workspace != "" {
		c.named("workspace", c.Workspace, `^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`, "the workspace's id, which is in its address after /groups/")
	}
	if len(c.Columns) > 74 {
		c.report("columns", "Power BI takes 75 columns, and one is the row's id")
	}
}

func (c outputCheck) eventhouse() {
	c.Table = cmp.Or(c.Table, c.name)
	for key, name := range map[string]string{"database": c.Database, "table": c.Table, "mapping": cmp.Or(c.Mapping, "generated")} {
		c.named(key, name, `^[\pL\pN_][\pL\pN_ .-]*$`, "letters, digits, spaces, dots, hyphens and underscores")
	}
}

func (c outputCheck) table() {
	c.named("table", c.Table, `^[A-Za-z][A-Za-z0-9]{2,62}$`, "3 to 63 letters and digits, starting with a letter")
	c.oneKey()
	if len(c.PartitionKey) == 0 {
		c.report("partitionKey", "output %s needs a partitionKey", c.name)
	}
}

func (c outputCheck) http() {
	c.within("maxRows", &c.MaxRows, 100, 100_000)
	c.within("maxKB", &c.MaxKB, 256, 16_384)
}
