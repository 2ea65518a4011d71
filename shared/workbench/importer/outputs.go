package importer

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"sluice/shared/app/job"
	"sluice/shared/workbench/asa"
)

// An outputConversion is one output on its way.
type outputConversion struct {
	*conversion
	asa.Endpoint
}

func (o outputConversion) setting(names ...string) string {
	return o.text("output "+o.Name, o.Service, names...)
}

func (o outputConversion) remark(format string, args ...any) {
	o.note("output %s: "+format, append([]any{o.Name}, args...)...)
}

// required gives a setting that has no value the output's own name.
func (o outputConversion) required(names ...string) string {
	return cmp.Or(o.setting(names...), strings.ToLower(strings.ReplaceAll(plainName(o.Name, "output"), "_", "-")))
}

func (o outputConversion) number(name string) int {
	n, _ := strconv.Atoi(o.setting(name)) // 0 leaves the default
	return n
}

// columns reads a list, or names with commas between them.
func (o outputConversion) columns(name string) (columns job.Names) {
	for _, column := range o.Service.List(name) {
		columns = append(columns, column.Value.Text())
	}
	for column := range strings.SplitSeq(o.setting(name), ",") {
		column = strings.TrimSpace(column)
		if column != "" {
			columns = append(columns, column)
		}
	}
	return columns
}

func (c *conversion) output(e asa.Endpoint) job.Output {
	o := outputConversion{c, e}
	switch {
	case is(e, "postgres"):
		connection := c.connection("Postgres", "the connection string of the PostgreSQL database", e.Service, "Server", "Database")
		return job.Output{Type: job.OutputPostgres, Connection: connection, Table: o.setting("Table")}
	case is(e, "documentdb", "cosmos"):
		return o.cosmos()
	case is(e, "sql", "synapse"):
		if is(e, "warehouse", "synapse") {
			o.remark("Synapse is written as if it were Azure SQL, which is untested")
		}
		return job.Output{Type: job.OutputSQL, Connection: c.sqlConnection(e), Table: o.setting("Table")}
	case is(e, "blob", "gen2"):
		return o.blob()
	case is(e, "eventhub"):
		o.checkMessages()
		return job.Output{
			Type: job.OutputEventHub, Connection: c.hubConnection(e), Hub: o.required("EventHubName"),
			PartitionKey: o.columns("PartitionKey"), PropertyColumns: o.columns("PropertyColumns"),
		}
	case is(e, "queue", "topic"):
		return o.serviceBus()
	case is(e, "table"):
		return o.table()
	case is(e, "powerbi"):
		return o.powerBI()
	case is(e, "kusto", "dataexplorer", "eventhouse"):
		connection := c.connection("Eventhouse", "the connection of the Data Explorer cluster", e.Service, "Cluster")
		return job.Output{Type: job.OutputEventhouse, Connection: connection, Database: o.required("Database"), Table: o.setting("Table")}
	case is(e, "function"):
		connection := c.connection("Http", "the URL, with its key, of the function", e.Service, "FunctionAppName", "FunctionName")
		return job.Output{Type: job.OutputHTTP, Connection: connection, MaxRows: o.number("MaxBatchCount"), MaxKB: (o.number("MaxBatchSize") + 1023) / 1024}
	case e.Kind == "":
		o.remark("it has no destination on Azure, so its rows go to blobs until you set one in %s", job.ConfigFile)
	default:
		o.remark("%s is not supported, so its rows go to blobs until you set another type in %s", e.Kind, job.ConfigFile)
	}
	return job.Output{Type: job.OutputBlob, Container: "output", Path: plainName(e.Name, "rows") + "/{date}"}
}

func (o outputConversion) cosmos() job.Output {
	out := job.Output{
		Type: job.OutputCosmos, Connection: o.connection("Cosmos", "the connection of the Cosmos DB account", o.Service, "AccountId"),
		Database: o.setting("Database"), Container: o.setting("ContainerName", "CollectionNamePattern"),
		DocumentID: o.setting("DocumentId"), PartitionKey: o.columns("PartitionKey"),
	}
	if out.PartitionKey == nil {
		o.remark("set partitionKey to the container's partition key, unless that is id")
	}
	if level := o.to.Compatibility; out.DocumentID != "" && level != "1.2" {
		o.remark("a row replaces the document with its id; at level %s, ASA merges the two", level)
	}
	return out
}

func (o outputConversion) blob() job.Output {
	out := job.Output{
		Type: job.OutputBlob, Connection: o.storageConnection(o.Endpoint), Container: o.required("Container"), Path: o.setting("PathPattern"),
		Format: strings.ToLower(o.Serialization.Text("Type")), Window: timeSpan(o.All.Text("MaximumTime", "timeWindow")),
	}
	out.DateFormat, out.TimeFormat = pathFormats(out.Path, o.Service)
	switch {
	case out.Format == "csv":
		out.Delimiter = o.Serialization.Text("FieldDelimiter")
	case out.Format == "delta":
		out.Path = cmp.Or(o.Serialization.Text("DeltaTablePath"), out.Path)
		if o.Serialization.List("PartitionColumns") != nil {
			o.remark("the Delta table is written without partition columns")
		}
	case out.Format == "json" && strings.EqualFold(o.Serialization.Text("Format"), "array"):
		out.Format = "json-array"
	}
	return out
}

func (o outputConversion) checkMessages() {
	if format := o.Serialization.Text("Type"); format != "" && !strings.EqualFold(format, "json") {
		o.remark("messages are JSON, and not %s", format)
	} else if strings.EqualFold(o.Serialization.Text("Format"), "array") {
		o.remark("each message is one JSON object, and not an array")
	}
}

func (o outputConversion) serviceBus() job.Output {
	o.checkMessages()
	out := job.Output{
		Type: job.OutputServiceBus, PropertyColumns: o.columns("PropertyColumns"),
		Connection: o.connection("ServiceBus", "the connection of the Service Bus namespace", o.Service, "ServiceBusNamespace"),
	}
	if is(o.Endpoint, "topic") {
		out.Topic = o.required("TopicName")
	} else {
		out.Queue = o.required("QueueName")
	}
	for property, column := range o.Service.Get("SystemPropertyColumns").Fields() {
		if strings.EqualFold(property.Text(), "PartitionKey") {
			out.PartitionKey = job.Names{column.Text()}
		} else {
			o.remark("the system property %s is not set from a column", property.Text())
		}
	}
	return out
}

func (o outputConversion) table() job.Output {
	if o.columns("ColumnsToRemove") != nil {
		o.remark("no columns are removed: leave them out of the SELECT")
	}
	return job.Output{
		Type: job.OutputTable, Connection: o.storageConnection(o.Endpoint), Table: strings.ReplaceAll(o.required("Table"), "-", ""),
		PartitionKey: o.columns("PartitionKey"), RowKey: o.setting("RowKey"),
	}
}

func (o outputConversion) powerBI() job.Output {
	out := job.Output{
		Type: job.OutputPowerBI, Connection: o.connection("PowerBI", "the connection of Power BI", o.Service),
		Dataset: o.setting("Dataset"), Table: o.setting("Table"),
	}
	if workspace := o.setting("GroupId"); uuid.Validate(workspace) == nil {
		out.Workspace = workspace
	} else {
		o.remark("set workspace to the id of the Power BI workspace")
	}
	return out
}
