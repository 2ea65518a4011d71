package formattest

const captureProperties = `{"type":"map","values":["long","double","string","bytes","null"]}`

// CaptureSchema is the Avro schema of the files that Event Hubs Capture writes.
const CaptureSchema = `{"type":"record","name":"EventData","namespace":"Microsoft.ServiceBus.Messaging","fields":[
	{"name":"SequenceNumber","type":"long"},
	{"name":"Offset","type":"string"},
	{"name":"EnqueuedTimeUtc","type":"string"},
	{"name":"SystemProperties","type":` + captureProperties + `},
	{"name":"Properties","type":` + captureProperties + `},
	{"name":"Body","type":["null","bytes"]}]}`
