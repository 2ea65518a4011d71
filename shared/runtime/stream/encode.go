package stream

import (
	"encoding/binary"
	"errors"

	"sluice/shared/query/value"
)

var errDamagedEvent = errors.New("stored event is damaged")

// AppendEvent appends e in the form that raw capture holds until its file
// closes. The object that holds it carries the format's version.
func AppendEvent(dst []byte, e *Event) []byte {
	dst = binary.AppendVarint(dst, e.Sequence)
	dst = binary.AppendVarint(dst, int64(e.Enqueued))
	for _, field := range [...][]byte{[]byte(e.Offset), []byte(e.PartitionKey), e.Properties, e.System, e.Body} {
		dst = append(binary.AppendUvarint(dst, uint64(len(field))), field...)
	}
	return dst
}

// ParseEvent reads what AppendEvent wrote. The event borrows data.
func ParseEvent(data []byte) (Event, error) {
	var numbers [2]int64
	for i := range numbers {
		number, size := binary.Varint(data)
		if size <= 0 {
			return Event{}, errDamagedEvent
		}
		numbers[i], data = number, data[size:]
	}
	var fields [5][]byte
	for i := range fields {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > uint64(len(data)-size) {
			return Event{}, errDamagedEvent
		}
		if length > 0 {
			fields[i] = data[size:][:length]
		}
		data = data[size:][length:]
	}
	return Event{
		Position: Position{Sequence: numbers[0], Enqueued: value.Time(numbers[1])},
		Offset:   string(fields[0]), PartitionKey: string(fields[1]),
		Properties: fields[2], System: fields[3], Body: fields[4],
	}, nil
}
