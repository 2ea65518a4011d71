package azurehub

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// eventOf converts an event that the SDK received.
func eventOf(data *azeventhubs.ReceivedEventData) stream.Event {
	event := stream.Event{
		Position:   stream.Position{Sequence: data.SequenceNumber},
		Body:       bodyOf(data),
		Offset:     data.Offset,
		Properties: objectOf(data.Properties),
		System:     objectOf(systemPropertiesOf(data)),
	}
	if data.EnqueuedTime != nil {
		event.Enqueued = value.TimeOf(*data.EnqueuedTime)
	}
	if data.PartitionKey != nil {
		event.PartitionKey = *data.PartitionKey
	}
	return event
}

// bodyOf also reads the bodies that the SDK leaves empty: any that is not exactly one data section.
func bodyOf(data *azeventhubs.ReceivedEventData) []byte {
	if data.Body != nil || data.RawAMQPMessage == nil {
		return data.Body
	}
	raw := data.RawAMQPMessage.Body
	switch body := raw.Value.(type) {
	case string:
		return []byte(body)
	case []byte:
		return body
	}
	var body []byte
	for _, section := range raw.Data {
		body = append(body, section...)
	}
	return body
}

func systemPropertiesOf(data *azeventhubs.ReceivedEventData) map[string]any {
	system := map[string]any{}
	maps.Copy(system, data.SystemProperties)
	if data.MessageID != nil {
		system["message-id"] = *data.MessageID
	}
	if data.CorrelationID != nil {
		system["correlation-id"] = data.CorrelationID
	}
	if data.ContentType != nil {
		system["content-type"] = *data.ContentType
	}
	return system
}

// objectOf returns AMQP properties as a JSON object, or nil if there are none.
func objectOf(properties map[string]any) []byte {
	if len(properties) == 0 {
		return nil
	}
	fields := make(map[string]json.RawMessage, len(properties))
	for name, property := range properties {
		fields[name] = jsonOf(property)
	}
	object, _ := json.Marshal(fields) // each field is valid JSON
	return object
}

// jsonOf makes text of what JSON has no form for, such as a UUID or NaN.
func jsonOf(property any) json.RawMessage {
	_, isTime := property.(time.Time)
	if stringer, ok := property.(fmt.Stringer); ok && !isTime {
		property = stringer.String()
	}
	text, err := json.Marshal(property)
	if err != nil {
		return value.AppendQuoted(nil, fmt.Sprint(property))
	}
	return text
}
