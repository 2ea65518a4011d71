package main

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"time"
)

// requests returns a file of the Functions host's requests, one to a line,
// which hold the first events of an input with all the metadata that the host sends.
func (b *bench) requests(in input, events, batchSize int) (string, error) {
	path, err := b.path(in)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s.%d.%d.requests", in.file, events, batchSize)
	return b.file(name, func(w io.Writer) error {
		var batch [][]byte
		sent := 0
		return eachLine(path, func(line []byte) error {
			if sent == events {
				return nil
			}
			batch = append(batch, bytes.Clone(line))
			if len(batch) < batchSize && sent+len(batch) < events {
				return nil
			}
			_, err := w.Write(append(hostRequest(batch, 0, sent), '\n'))
			sent += len(batch)
			batch = nil
			return err
		})
	})
}

// A jsonArray is built as text, since some tables send tens of millions of events.
type jsonArray []byte

func (a *jsonArray) addf(format string, args ...any) {
	separator := byte(',')
	if len(*a) == 0 {
		separator = '['
	}
	*a = fmt.Appendf(append(*a, separator), format, args...)
}

func (a jsonArray) String() string { return string(a) + "]" }

func hostRequest(bodies [][]byte, partitionID, firstSequence int) []byte {
	var keys, offsets, sequences, times, properties, system jsonArray
	var at string
	for i, body := range bodies {
		sequence := firstSequence + i
		offset := strconv.Itoa(1<<32 + sequence*1024)
		at = enqueued(body, sequence).Format("2006-01-02T15:04:05.999")
		keys.addf("null")
		offsets.addf(`"%s"`, offset)
		sequences.addf("%d", sequence)
		times.addf(`"%s"`, at)
		properties.addf("{}")
		system.addf(`{"x-opt-sequence-number":%[1]d,"x-opt-offset":"%[2]s","x-opt-enqueued-time":"%[3]s+00:00",`+
			`"SequenceNumber":%[1]d,"Offset":%[2]s,"OffsetString":"%[2]s","PartitionKey":null,`+
			`"EnqueuedTimeUtc":"%[3]s"}`,
			sequence, offset, at)
	}
	partition := object{
		"IsCheckpointingAfterInvocation", true,
		"FullyQualifiedNamespace", "example.servicebus.windows.net",
		"EventHubName", "events",
		"ConsumerGroup", "bench",
		"PartitionId", strconv.Itoa(partitionID),
	}
	invocationID := newGenerator(uint64(firstSequence)).guid()
	// The host sends each array as a string of JSON.
	metadata := object{
		"TriggerPartitionContext", partition,
		"PartitionContext", partition,
		"PartitionKeyArray", keys.String(),
		"OffsetArray", offsets.String(),
		"OffsetStringArray", offsets.String(),
		"SequenceNumberArray", sequences.String(),
		"EnqueuedTimeUtcArray", times.String(),
		"PropertiesArray", properties.String(),
		"SystemPropertiesArray", system.String(),
		"sys", object{"MethodName", "bench", "UtcNow", at, "RandGuid", invocationID},
		"RetryContext", object{"RetryCount", 0, "MaxRetryCount", -1, "Exception", nil},
	}
	return appendJSON(nil, object{"Data", object{"events", marshal(bodies)}, "Metadata", metadata})
}

// enqueued is just after the event's own time, so that no event is late.
func enqueued(body []byte, sequence int) time.Time {
	_, rest, hasTime := bytes.Cut(body, []byte(`"CreatedAt":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	if hasTime {
		if created, err := time.Parse(time.RFC3339, string(text)); err == nil {
			return created.Add(50 * time.Millisecond)
		}
	}
	return firstTime.Add(time.Duration(sequence) * time.Millisecond)
}
