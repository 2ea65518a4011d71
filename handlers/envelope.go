package handlers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/asm/base64"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// An Envelope reads the host's Event Hub requests. It serves one goroutine at
// a time, and is worth keeping, since it reuses its memory.
type Envelope struct {
	batch  stream.Batch
	arena  []byte // bodies and properties
	joined []byte // base64
	clock  value.TimeParser
	lists  [listCount]list
}

// The lists that hold one item for each event. Those from offsets on are read
// only when asked for.
const (
	bodies = iota
	sequences
	times
	offsets
	opaqueOffsets
	partitionKeys
	properties
	systemProperties
	listCount
)

// listNames are the keys of Metadata, less the "Array" that ends them.
var listNames = [listCount]string{
	"", "SequenceNumber", "EnqueuedTimeUtc", "Offset", "OffsetString", "PartitionKey", "Properties", "SystemProperties",
}

const bindingName = "events"

var errDataType = errors.New(`the events are not base64: function.json needs "dataType": "binary" and ` +
	`"cardinality": "many" (sluice generate writes it)`)

// Decode returns the request's batch, which is valid until the next call and
// borrows nothing from request. Without withMetadata, an event has only its
// position and body. The batch of a manual run, from the portal or the admin
// API, has no Partition, and positions that mean nothing.
func (e *Envelope) Decode(request []byte, withMetadata bool) (*stream.Batch, error) {
	e.batch = stream.Batch{Events: e.batch.Events[:0]}
	// The bodies fit, with room for the vector decoder to write past their end.
	e.arena = slices.Grow(e.arena[:0], len(request)+32)
	defer e.resetLists()
	w := walker{text: request}
	w.object(func(key string) {
		switch key {
		case "Data":
			w.object(func(key string) { e.readData(&w, key) })
		case "Metadata":
			w.object(func(key string) { e.readMetadata(&w, key, withMetadata) })
		default:
			w.skip()
		}
	})
	err := w.finish()
	if err == nil {
		err = e.checkLengths()
	}
	if err != nil {
		return nil, fmt.Errorf("not an Event Hub request from the Functions host: %w", err)
	}
	if err := e.decodeBodies(); err != nil {
		return nil, err
	}
	for i := range e.batch.Events {
		if err := e.fill(&e.batch.Events[i], i, withMetadata); err != nil {
			return nil, err
		}
	}
	return &e.batch, nil
}

func (e *Envelope) resetLists() {
	for i := range e.lists {
		e.lists[i].reset()
	}
}

func (e *Envelope) readData(w *walker, key string) {
	if key == bindingName {
		w.list(&e.lists[bodies])
	} else {
		w.skip()
	}
}

func (e *Envelope) readMetadata(w *walker, key string, withMetadata bool) {
	if key == "PartitionContext" || key == "TriggerPartitionContext" && e.batch.Partition == "" {
		context := w.value()
		e.batch.Hub = cmp.Or(context.Field("EventHubName").Text(), e.batch.Hub)
		e.batch.Partition = cmp.Or(string(context.Field("PartitionId").AppendText(nil)), e.batch.Partition)
		return
	}
	name, isList := strings.CutSuffix(key, "Array")
	switch i := slices.Index(listNames[:], name); {
	case !isList || i <= bodies:
		w.skip()
	case i < offsets || withMetadata:
		w.list(&e.lists[i])
	default:
		w.skipList()
	}
}

func (e *Envelope) checkLengths() error {
	if !e.lists[bodies].found {
		return fmt.Errorf("it has no Data.%s", bindingName)
	}
	// Only a manual run has neither. To take a real batch for one would lose its positions.
	if e.batch.Partition == "" && len(e.lists[bodies].items) > 1 {
		return errors.New("it has no Metadata.PartitionContext")
	}
	for i := sequences; i < listCount; i++ {
		needed := e.lists[i].found || i < offsets && e.batch.Partition != ""
		if got, want := len(e.lists[i].items), len(e.lists[bodies].items); needed && got != want {
			return fmt.Errorf("Metadata.%sArray has %d items for %d events", listNames[i], got, want)
		}
	}
	return nil
}

func (e *Envelope) fill(event *stream.Event, i int, withMetadata bool) (err error) {
	if sequence := e.lists[sequences].at(i); sequence.Kind() == value.Bigint {
		event.Sequence = sequence.Int()
	} else if e.lists[sequences].found {
		return fmt.Errorf("the sequence number %s is not an integer", sequence.Brief())
	}
	if e.lists[times].found {
		event.Enqueued, err = e.clock.Parse(e.lists[times].items[i].Text())
		if err != nil {
			return fmt.Errorf("the enqueued time of event %d: %w", event.Sequence, err)
		}
	}
	if !withMetadata {
		return nil
	}
	offset := e.lists[opaqueOffsets].at(i)
	if offset.IsNull() {
		offset = e.lists[offsets].at(i)
	}
	event.Offset = string(offset.AppendText(nil))
	event.PartitionKey = strings.Clone(e.lists[partitionKeys].at(i).Text())
	event.Properties = e.appendObject(e.lists[properties].at(i), nil)
	event.System = e.appendObject(e.lists[systemProperties].at(i), addedByHost)
	return nil
}

// decodeBodies adds an event for each body. The vector decoder leaves the end
// of each text to a slow loop, so small bodies are joined and decoded as one,
// with zeros in place of their padding.
func (e *Envelope) decodeBodies() error {
	const joinUpTo = 16 << 10
	items, decoded := e.lists[bodies].items, 0
	e.joined = e.joined[:0]
	e.batch.Events = append(e.batch.Events[:0], make([]stream.Event, len(items))...)
	for i, item := range items {
		text := item.Text()
		if item.Kind() != value.String || len(text)%4 != 0 {
			return errDataType
		}
		start, size := len(e.arena), len(text)/4*3
		e.arena = e.arena[:start+size]
		e.joined = append(e.joined, text...)
		for pad := 1; pad <= 2 && size > 0 && text[len(text)-pad] == '='; pad++ {
			e.joined[len(e.joined)-pad], size = 'A', size-1
		}
		e.batch.Events[i].Body = e.arena[start : start+size : start+size]
		if len(e.joined) >= joinUpTo || i == len(items)-1 {
			n, err := base64.StdEncoding.Decode(e.arena[decoded:cap(e.arena)], e.joined)
			if err != nil || decoded+n != len(e.arena) {
				return errDataType
			}
			e.joined, decoded = e.joined[:0], len(e.arena)
		}
	}
	return nil
}

// addedByHost are the system properties that are not the broker's annotations.
var addedByHost = listNames[sequences : partitionKeys+1]

// appendObject returns a record as JSON without some fields, or nil if none is left.
func (e *Envelope) appendObject(record value.Value, without []string) []byte {
	start, separator := len(e.arena), byte('{')
	for name, field := range record.Fields() {
		if !slices.Contains(without, name.Text()) {
			e.arena = field.AppendJSON(append(name.AppendJSON(append(e.arena, separator)), ':'))
			separator = ','
		}
	}
	if len(e.arena) == start {
		return nil
	}
	e.arena = append(e.arena, '}')
	return slices.Clip(e.arena[start:])
}
