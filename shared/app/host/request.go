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
	dst = append(value.AppendQuoted(append(dst, `{"Data":{`...), trigger.Name), `:"[`...)
	for i := range batch.Events {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `\"`...), batch.Events[i].Body), `\"`...)
	}
	dst = append(dst, `]"},"Metadata":{`...)
	for _, name := range []string{"TriggerPartitionContext", "PartitionContext"} {
		dst = fmt.Appendf(dst, `%q:{"IsCheckpointingAfterInvocation":true,"FullyQualifiedNamespace":"localhost","EventHubName":%q,"ConsumerGroup":%q,"PartitionId":%q},`,
			name, batch.Hub, trigger.ConsumerGroup, batch.Partition)
	}
	var inner []byte
	for _, array := range metadataArrays {
		inner = append(inner[:0], '[')
		for i := range batch.Events {
			if i > 0 {
				inner = append(inner, ',')
			}
			inner = array.item(inner, &batch.Events[i])
		}
		dst = append(value.AppendQuoted(fmt.Appendf(dst, "%q:", array.name), string(append(inner, ']'))), ',')
	}
	dst = appendSys(dst, f)
	if f.Retry != nil {
		dst = fmt.Appendf(dst, `,"RetryContext":{"RetryCount":%d,"MaxRetryCount":%d,"Exception":null,"Instance":null,"State":{}}`, attempt, f.Retry.MaxRetryCount)
	}
	return append(dst, "}}"...)
}

var metadataArrays = []struct {
	name string
	item func(dst []byte, e *stream.Event) []byte
}{
	{"PartitionKeyArray", appendKey},
	{"OffsetArray", appendOffset},
	{"OffsetStringArray", appendOffset},
	{"SequenceNumberArray", appendSequence},
	{"EnqueuedTimeUtcArray", appendEnqueued},
	{"PropertiesArray", func(dst []byte, e *stream.Event) []byte {
		if e.Properties == nil {
			return append(dst, "{}"...)
		}
		return append(dst, e.Properties...)
	}},
	{"SystemPropertiesArray", func(dst []byte, e *stream.Event) []byte {
		dst = append(dst, '{')
		if annotations := bytes.Trim(e.System, "{} "); len(annotations) > 0 {
			dst = append(append(dst, e.System[1:len(e.System)-1]...), ',')
		}
		dst = appendSequence(append(dst, `"SequenceNumber":`...), e)
		dst = appendOffset(append(dst, `,"OffsetString":`...), e)
		dst = appendKey(append(dst, `,"PartitionKey":`...), e)
		return append(appendEnqueued(append(dst, `,"EnqueuedTimeUtc":`...), e), '}')
	}},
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
	return append(e.Enqueued.Std().AppendFormat(append(dst, '"'), enqueuedLayout), '"')
}

func timerRequest(f Function) []byte {
	request := fmt.Appendf(nil, `{"Data":{%q:{"Schedule":{"AdjustForDST":true},"ScheduleStatus":null,"IsPastDue":false}},"Metadata":{`, f.Trigger().Name)
	return append(appendSys(request, f), "}}"...)
}

func appendSys(dst []byte, f Function) []byte {
	return fmt.Appendf(dst, `"sys":{"MethodName":%q,"UtcNow":%q,"RandGuid":%q}`, f.Name, time.Now().UTC().Format(time.RFC3339Nano), uuid.NewString())
}
