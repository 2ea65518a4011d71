package importer

import (
	"sluice/shared/app/job"
	"sluice/shared/connect/blob"
	"sluice/shared/connect/connectors"
	"sluice/shared/connect/kit/asa"
)

// output converts an output. One that no connector takes goes to blobs, so that the job can run.
func (c *conversion) output(e asa.Endpoint) job.Output {
	from := c.importOf("output", e)
	if sink, ok := connectors.Importing(connectors.Sinks, e); ok {
		connection, config := sink.Import(from)
		return job.Output{Type: sink.Name, Connection: connection, Sink: config}
	}
	if e.Kind == "" {
		from.Remark("it has no destination on Azure, so its rows go to blobs until you set one in %s", job.ConfigFile)
	} else {
		from.Remark("%s is not supported, so its rows go to blobs until you set another type in %s",
			e.Kind, job.ConfigFile)
	}
	standIn := &blob.Config{Container: "output", Path: asa.PlainName(e.Name, "rows") + "/{date}"}
	return job.Output{Type: blob.Sink.Name, Sink: standIn}
}
