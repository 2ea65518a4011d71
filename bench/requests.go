package main

import (
	"bytes"
	"fmt"
	"io"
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
			_, err := fmt.Fprintln(w, hostRequest(batch, sent))
			sent += len(batch)
			batch = nil
			return err
		})
	})
}

func hostRequest(bodies [][]byte, firstSequence int) string {
	var keys, offsets, sequences, times, properties, system []any
	for i, body := range bodies {
		sequence := firstSequence + i
		offset := 1<<32 + sequence*1024
		at := enqueued(body, sequence).Format("2006-01-02T15:04:05.999")
		keys = append(keys, nil)
		offsets = append(offsets, fmt.Sprint(offset))
		sequences = append(sequences, sequence)
		times = append(times, at)
		properties = append(properties, object{})
		system = append(system, object{
			"x-opt-sequence-number", sequence,
			"x-opt-offset", fmt.Sprint(offset),
			"x-opt-enqueued-time", at + "+00:00",
			"SequenceNumber", sequence,
			"Offset", offset,
			"OffsetString", fmt.Sprint(offset),
			"PartitionKey", nil,
			"EnqueuedTimeUtc", at,
		})
	}
	partition := object{
		"IsCheckpointingAfterInvocation", true,
		"FullyQualifiedNamespace", "example.servicebus.windows.net",
		"EventHubName", "events",
		"ConsumerGroup", "bench",
		"PartitionId", "0",
	}
	invocationID := newGenerator(uint64(firstSequence)).guid()
	// The host sends each array as a string of JSON.
	metadata := object{
		"TriggerPartitionContext", partition,
		"PartitionContext", partition,
		"PartitionKeyArray", marshal(keys),
		"OffsetArray", marshal(offsets),
		"OffsetStringArray", marshal(offsets),
		"SequenceNumberArray", marshal(sequences),
		"EnqueuedTimeUtcArray", marshal(times),
		"PropertiesArray", marshal(properties),
		"SystemPropertiesArray", marshal(system),
		"sys", object{"MethodName", "bench", "UtcNow", times[len(times)-1], "RandGuid", invocationID},
		"RetryContext", object{"RetryCount", 0, "MaxRetryCount", -1, "Exception", nil},
	}
	return marshal(object{"Data", object{"events", marshal(bodies)}, "Metadata", metadata})
}

// enqueued is just after the event's own time, so that no event is late.
func enqueued(body []byte, sequence int) time.Time {
	_, rest, _ := bytes.Cut(body, []byte(`"CreatedAt":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	if created, err := time.Parse(time.RFC3339, string(text)); err == nil {
		return created.Add(50 * time.Millisecond)
	}
	return firstTime.Add(time.Duration(sequence) * time.Millisecond)
}
