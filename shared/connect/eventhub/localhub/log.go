package localhub

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

const (
	// chunkEvents bounds what a short read has to load.
	chunkEvents = 1000
	// readBytes bounds the memory of one Read.
	readBytes = 16 << 20
)

var errEnough = errors.New("the read is complete")

// Send implements [hub.Hub]. The messages go to one partition, all or none.
func (h *Hub) Send(ctx context.Context, route hub.Route, messages []hub.Message) error {
	for i, m := range messages {
		if size := len(m.Body) + len(m.Properties) + len(route.Key); size > hub.MaxEventBytes {
			return fmt.Errorf("message %d has %d bytes, and the limit is %d: %w", i+1, size, hub.MaxEventBytes, hub.ErrTooLarge)
		}
	}
	id, err := h.pick(ctx, route)
	if err != nil {
		return err
	}
	part, oldest, err := h.locate(ctx, id)
	if err != nil || len(messages) == 0 {
		return err
	}
	err = h.file.Update(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM chunks WHERE part = ? AND enqueued < ?", part, oldest); err != nil {
			return err
		}
		return h.append(ctx, tx, part, route.Key, messages)
	})
	if err == nil {
		h.announce()
	}
	return err
}

func (h *Hub) pick(ctx context.Context, route hub.Route) (string, error) {
	found, err := h.open(ctx)
	if err != nil || route.Partition != "" {
		return route.Partition, err
	}
	number := crc32.ChecksumIEEE([]byte(route.Key))
	if route.Key == "" {
		number = h.turn.Add(1) - 1
	}
	return strconv.Itoa(int(number % uint32(found.partitions))), nil
}

func (h *Hub) append(ctx context.Context, tx *sql.Tx, part int, key string, messages []hub.Message) error {
	var offset int64
	event := stream.Event{PartitionKey: key}
	err := tx.QueryRowContext(ctx, "SELECT last, enqueued, bytes FROM partitions WHERE id = ?", part).
		Scan(&event.Sequence, &event.Enqueued, &offset)
	if err != nil {
		return err
	}
	event.Enqueued = max(event.Enqueued, value.TimeOf(h.options.Now().Truncate(time.Millisecond)))

	size := 0
	for _, m := range messages {
		size += len(m.Body) + len(m.Properties) + len(key) + 48
	}
	chunk, first := make([]byte, 0, min(size, 2*hub.MaxEventBytes)), event.Sequence+1
	for i, m := range messages {
		event.Sequence++
		event.Body, event.Properties, event.Offset = m.Body, m.Properties, strconv.FormatInt(offset, 10)
		start := len(chunk)
		chunk = stream.AppendEvent(append(chunk, 0, 0, 0, 0), &event)
		binary.LittleEndian.PutUint32(chunk[start:], uint32(len(chunk)-start-4))
		offset += int64(len(chunk) - start)
		if i < len(messages)-1 && event.Sequence-first+1 < chunkEvents && len(chunk) < hub.MaxEventBytes {
			continue
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", part, first, event.Sequence, event.Enqueued, chunk); err != nil {
			return err
		}
		chunk, first = chunk[:0], event.Sequence+1
	}
	_, err = tx.ExecContext(ctx, "UPDATE partitions SET last = ?, enqueued = ?, bytes = ? WHERE id = ?", event.Sequence, event.Enqueued, offset, part)
	return err
}

// Read implements [hub.Hub].
func (h *Hub) Read(ctx context.Context, partition string, start stream.Start, limit int) ([]stream.Event, error) {
	part, oldest, err := h.locate(ctx, partition)
	if err != nil || limit <= 0 {
		return nil, err
	}
	var events []stream.Event
	size := 0
	err = h.file.Query(ctx, func(row *sql.Rows) error {
		var chunk []byte
		if err := row.Scan(&chunk); err != nil {
			return err
		}
		for len(chunk) > 0 {
			if len(chunk) < 4 || int(binary.LittleEndian.Uint32(chunk)) > len(chunk)-4 {
				return fmt.Errorf("partition %s of the embedded hub is damaged", partition)
			}
			end := 4 + binary.LittleEndian.Uint32(chunk)
			event, err := stream.ParseEvent(chunk[4:end])
			if err != nil {
				return err
			}
			chunk = chunk[end:]
			if event.Sequence < start.Sequence {
				continue
			}
			events, size = append(events, event), size+int(end)
			if len(events) == limit || size >= readBytes {
				return errEnough
			}
		}
		return nil
	}, "SELECT events FROM chunks WHERE part = ?1 AND last >= max(?3, "+firstSince+") ORDER BY last",
		part, max(oldest, start.Enqueued), start.Sequence)
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return events, nil
}
