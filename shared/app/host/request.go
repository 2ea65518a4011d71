package host

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// The host writes enqueued times with no zone and no trailing zeros.
const enqueuedLayout = "2006-01-02T15:04:05.9999999"

// AppendEventRequest appends the request that the Functions host posts for a
// batch: bodies in base64, and every array as JSON inside a string.
func AppendEventRequest(dst []byte, f Function, batch *stream.Batch, attempt int) []byte {
	trigger := f.Trigger()
	dst = append(dst, `{"Data":{`...)
	dst = value.AppendQuoted(dst, trigger.Name)
	dst = append(dst, `:"`...)
	dst = appendArray(dst, batch.Events, appendBody)
	dst = append(dst, `"},"Metadata":{`...)

	for _, name := range []string{"TriggerPartitionContext", "PartitionContext"} {
		dst = fmt.Appendf(dst, `%q:{"IsCheckpointingAfterInvocation":true,"FullyQualifiedNamespace":"localhost",`, name)
		dst = fmt.Appendf(dst, `"EventHubName":%q,"ConsumerGroup":%q,"PartitionId":%q},`,
			batch.Hub, trigger.ConsumerGroup, batch.Partition)
	}
	var array []byte
	for _, metadata := range metadataArrays {
		array = appendArray(array[:0], batch.Events, metadata.item)
		dst = fmt.Appendf(dst, "%q:", metadata.name)
		dst = value.AppendQuoted(dst, string(array))
		dst = append(dst, ',')
	}
	dst = appendSys(dst, f)
	if f.Retry != nil {
		dst = fmt.Appendf(dst, `,"RetryContext":{"RetryCount":%d,"MaxRetryCount":%d,`, attempt, f.Retry.MaxRetryCount)
		dst = append(dst, `"Exception":null,"Instance":null,"State":{}}`...)
	}
	return append(dst, "}}"...)
}

// An itemWriter appends one event's element of an array.
type itemWriter func(dst []byte, e *stream.Event) []byte

var metadataArrays = []struct {
	name string
	item itemWriter
}{
	{"PartitionKeyArray", appendKey},
	{"OffsetArray", appendOffset},
	{"OffsetStringArray", appendOffset},
	{"SequenceNumberArray", appendSequence},
	{"EnqueuedTimeUtcArray", appendEnqueued},
	{"PropertiesArray", appendProperties},
	{"SystemPropertiesArray", appendSystemProperties},
}

func appendArray(dst []byte, events []stream.Event, item itemWriter) []byte {
	dst = append(dst, '[')
	for i := range events {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, &events[i])
	}
	return append(dst, ']')
}

// appendBody escapes its own quotes, so that the largest array need not be copied into its string.
func appendBody(dst []byte, e *stream.Event) []byte {
	dst = append(dst, `\"`...)
	dst = base64.StdEncoding.AppendEncode(dst, e.Body)
	return append(dst, `\"`...)
}

func appendKey(dst []byte, e *stream.Event) []byte {
	if e.PartitionKey == "" {
		return append(dst, "null"...)
	}
	return value.AppendQuoted(dst, e.PartitionKey)
}

func appendOffset(dst []byte, e *stream.Event) []byte { return value.AppendQuoted(dst, e.Offset) }

func appendSequence(dst []byte, e *stream.Event) []byte {
	return strconv.AppendInt(dst, e.Sequence, 10)
}

func appendEnqueued(dst []byte, e *stream.Event) []byte {
	dst = append(dst, '"')
	dst = e.Enqueued.Std().AppendFormat(dst, enqueuedLayout)
	return append(dst, '"')
}

func appendProperties(dst []byte, e *stream.Event) []byte {
	if e.Properties == nil {
		return append(dst, "{}"...)
	}
	return append(dst, e.Properties...)
}

// appendSystemProperties appends the broker's annotations, followed by those that the host adds.
func appendSystemProperties(dst []byte, e *stream.Event) []byte {
	dst = append(dst, '{')
	if hasAnnotations := len(bytes.Trim(e.System, "{} ")) > 0; hasAnnotations {
		dst = append(dst, e.System[1:len(e.System)-1]...)
		dst = append(dst, ',')
	}
	dst = appendSequence(append(dst, `"SequenceNumber":`...), e)
	dst = appendOffset(append(dst, `,"OffsetString":`...), e)
	dst = appendKey(append(dst, `,"PartitionKey":`...), e)
	dst = appendEnqueued(append(dst, `,"EnqueuedTimeUtc":`...), e)
	return append(dst, '}')
}

func timerRequest(f Function) []byte {
	const timer = `{"Schedule":{"AdjustForDST":true},"ScheduleStatus":null,"IsPastDue":false}`
	request := fmt.Appendf(nil, `{"Data":{%q:%s},"Metadata":{`, f.Trigger().Name, timer)
	request = appendSys(request, f)
	return append(request, "}}"...)
}

func appendSys(dst []byte, f Function) []byte {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	return fmt.Appendf(dst, `"sys":{"MethodName":%q,"UtcNow":%q,"RandGuid":%q}`, f.Name, now, uuid.NewString())
}
