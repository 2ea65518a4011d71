package eventhub

import (
	"cmp"
	"strings"

	"sluice/shared/connect"
	"sluice/shared/connect/kit/asa"
)

func importConnection(from *connect.Import) string {
	return from.Account(DefaultConnection, "the connection of the Event Hubs namespace", "ServiceBusNamespace")
}

// importInput also takes an input that no connector can read, and gives it a hub of its own name.
func importInput(from *connect.Import) (connection string, _ connect.SourceConfig) {
	c := &SourceConfig{IoTHub: from.Is("iothub")}
	if c.IoTHub {
		c.Hub = from.Setting("IotHubNamespace")
		connection = from.Account("IoTHub", "the Event Hubs-compatible endpoint of the IoT hub", "IotHubNamespace")
		from.Remark("hub must be the IoT hub's Event Hubs-compatible name, " +
			"which the portal shows under Built-in endpoints")
	} else {
		c.Hub = from.Setting("EventHubName")
		connection = importConnection(from)
	}
	c.Hub = cmp.Or(c.Hub, strings.ToLower(asa.PlainName(from.Name, "events")))
	if from.Is("hub") {
		from.Note("the job reads through consumer groups of its own, and not the ASA job's, " +
			"so that both can run side by side")
	}
	return connection, c
}

func importOutput(from *connect.Import) (string, connect.SinkConfig) {
	from.RemarkOnMessages()
	return importConnection(from), &SinkConfig{
		Hub:             from.Required("EventHubName"),
		PartitionKey:    from.Columns("PartitionKey"),
		PropertyColumns: from.Columns("PropertyColumns"),
	}
}
