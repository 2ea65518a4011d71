package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/shared/app/job"
	"sluice/shared/format"
	"sluice/shared/workbench/asa"
)

func (c *conversion) addPolicy() {
	config := c.from.Config
	seconds := func(name string, otherwise int) time.Duration {
		text := strings.TrimSpace(c.text("the job", config, name))
		if n, err := strconv.Atoi(text); err == nil {
			return time.Duration(n) * time.Second
		}
		if text != "" {
			c.note("the job: %s is %q, not a whole number of seconds; set it under time in %s", name, text, job.ConfigFile)
		}
		return time.Duration(otherwise) * time.Second
	}
	late := 5
	if c.from.Dir != "" && !config.IsNull() {
		late = -1 // what a project means by leaving it out
	}
	c.to.Compatibility = cmp.Or(c.from.Compatibility(), "1.2")
	c.to.Time = job.TimePolicy{
		LateArrival: max(job.Tolerance(seconds("EventsLateArrivalMaxDelayInSeconds", late)), job.Unlimited),
		OutOfOrder:  seconds("EventsOutOfOrderMaxDelayInSeconds", 0),
		OnLate:      strings.ToLower(cmp.Or(c.text("the job", config, "EventsOutOfOrderPolicy"), "adjust")),
	}
	if locale := config.Text("DataLocale"); locale != "" && !strings.HasPrefix(strings.ToLower(locale), "en") {
		c.note("the data locale %s is not used: numbers in text have a decimal point", locale)
	}
	if policy := strings.ToLower(config.Text("OutputErrorPolicy")); policy == "retry" || policy == "stop" {
		c.note("a row that an output rejects becomes a dead letter, and does not stop the job; for ASA's way, set onError: stop")
	}
}

// text returns a setting that is no secret, and notes one that has no value yet.
func (c *conversion) text(owner string, s asa.Settings, names ...string) string {
	if s.Unknown(names...) {
		c.note("%s: %s is known only when the template is deployed; set it in %s", owner, names[0], job.ConfigFile)
	}
	return s.Text(names...)
}

// is reports whether an endpoint's kind holds any of some words. Projects and
// templates spell kinds differently: "Event Hub", "Microsoft.ServiceBus/EventHub".
func is(e asa.Endpoint, words ...string) bool {
	kind := strings.ToLower(strings.ReplaceAll(e.Kind, " ", ""))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
}

// connection returns the app setting for one account of a service.
func (c *conversion) connection(base, holds string, s asa.Settings, names ...string) string {
	var accounts, shown []string
	for _, name := range names {
		accounts = append(accounts, strings.ToLower(s.Get(name).String()))
		if s.Text(name) != "" {
			shown = append(shown, s.Text(name))
		}
	}
	setting := Setting{Name: base, Holds: strings.TrimSpace(holds + " " + strings.Join(shown, "/")), base: base, account: strings.Join(accounts, "/")}
	others := 0
	for _, other := range c.Settings {
		if other.base == base && other.account == setting.account {
			return other.Name
		} else if other.base == base {
			others++
			setting.Name = fmt.Sprint(base, others+1)
		}
	}
	c.Settings = append(c.Settings, setting)
	return setting.Name
}

func (c *conversion) hubConnection(e asa.Endpoint) string {
	return c.connection(job.DefaultHubConnection, "the connection of the Event Hubs namespace", e.Service, "ServiceBusNamespace")
}

func (c *conversion) storageConnection(e asa.Endpoint) string {
	account := append(e.Service.List("StorageAccounts"), e.Service)[0]
	return c.connection("Storage", "the connection of the storage account", account, "AccountName")
}

func (c *conversion) sqlConnection(e asa.Endpoint) string {
	return c.connection(job.DefaultSQLConnection, "the connection string of the SQL database", e.Service, "Server", "Database")
}

// inputFormat returns "" for JSON, which is the default.
func (c *conversion) inputFormat(e asa.Endpoint) string {
	saved, err := format.ParseFormat(e.Serialization.Text("Type"))
	if err != nil {
		c.note("input %s has a %s deserializer, which cannot run here; its events are read as JSON", e.Name, e.Serialization.Text("Type"))
	}
	if err != nil || saved == format.JSON {
		return ""
	}
	return string(saved)
}

func (c *conversion) input(e asa.Endpoint) job.Input {
	owner := "input " + e.Name
	in := job.Input{Format: c.inputFormat(e)}
	if in.Format == string(format.CSV) {
		in.Delimiter = e.Serialization.Text("FieldDelimiter")
	}
	if !strings.EqualFold(e.Compression, "none") {
		in.Compression = strings.ToLower(e.Compression)
	}
	switch {
	case is(e, "iothub"):
		in.IoTHub, in.Hub = true, c.text(owner, e.Service, "IotHubNamespace")
		in.Connection = c.connection("IoTHub", "the Event Hubs-compatible endpoint of the IoT hub", e.Service, "IotHubNamespace")
		c.note("%s: hub must be the IoT hub's Event Hubs-compatible name, which the portal shows under Built-in endpoints", owner)
	case is(e, "eventhub"):
		in.Hub, in.Connection = c.text(owner, e.Service, "EventHubName"), c.hubConnection(e)
	case e.Kind == "":
		c.note("%s has no source on Azure: set its hub in %s", owner, job.ConfigFile)
		in.Connection = c.hubConnection(e)
	default:
		c.note("%s reads %s, and a job reads only event hubs: set its hub in %s, or run files with sluice query", owner, e.Kind, job.ConfigFile)
		in.Connection = c.hubConnection(e)
	}
	in.Hub = cmp.Or(in.Hub, strings.ToLower(plainName(e.Name, "events")))
	if is(e, "hub") {
		// Two readers of one group take partitions from each other.
		c.note("the job reads through consumer groups of its own, and not the ASA job's, so that both can run side by side")
	}
	return in
}

func (c *conversion) reference(e asa.Endpoint) job.Reference {
	owner := "reference " + e.Name
	switch {
	case is(e, "blob"):
		r := job.Reference{
			Connection: c.storageConnection(e), Format: c.inputFormat(e),
			Container: cmp.Or(c.text(owner, e.Service, "Container"), "reference"),
			Path:      cmp.Or(c.text(owner, e.Service, "PathPattern", "BlobName"), plainName(e.Name, "reference")+".json"),
		}
		r.DateFormat, r.TimeFormat = pathFormats(r.Path, e.Service)
		return r
	case is(e, "sql"):
		r := job.Reference{Connection: c.sqlConnection(e), Query: c.text(owner, e.Service, "FullSnapshotQuery"), Refresh: timeSpan(e.Service.Text("RefreshRate"))}
		if r.Query == "" {
			r.Query = c.snapshotQuery(e)
		}
		if strings.Contains(strings.ToLower(r.Query), "@snapshottime") || e.Service.Text("DeltaSnapshotQuery", "DeltaSnapshotPath") != "" {
			c.note("%s is read in full at each refresh: no delta query is run, and @snapshotTime is not set", owner)
		}
		return r
	}
	file := c.addSample(e.Name, "reference")
	c.note("%s has no source on Azure that can be read: ship its rows in the job's file, or name a blob or a SQL query in %s", owner, job.ConfigFile)
	return job.Reference{File: cmp.Or(file, "reference/"+plainName(e.Name, "rows")+".json")}
}

// snapshotQuery reads the SQL that a project keeps in a file of its own.
func (c *conversion) snapshotQuery(e asa.Endpoint) string {
	if query := c.from.SnapshotQuery(e); query != "" {
		return query
	}
	c.note("reference %s: its SQL was not found; set query in %s", e.Name, job.ConfigFile)
	return "SELECT * FROM [" + strings.ReplaceAll(cmp.Or(e.Service.Text("Table"), e.Name), "]", "]]") + "]"
}

// pathFormats returns the formats of the tokens that a path has.
func pathFormats(path string, s asa.Settings) (date, clock string) {
	if strings.Contains(strings.ToLower(path), "{date}") {
		date = s.Text("DateFormat")
	}
	if strings.Contains(strings.ToLower(path), "{time}") {
		clock = s.Text("TimeFormat")
	}
	return date, clock
}

// timeSpan reads hh:mm:ss, with any days before it. It gives 0 for anything else.
func timeSpan(text string) (span time.Duration) {
	units := []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == '.' })
	for i, part := range parts {
		n, err := strconv.Atoi(part)
		if err != nil || len(parts) < 3 || len(parts) > len(units) {
			return 0
		}
		span += time.Duration(n) * units[len(parts)-1-i]
	}
	return span
}
