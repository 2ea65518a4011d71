package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"sluice/shared/runtime/store/memory"
)

func bump(next *Entry) error {
	next.Lane.Version++
	return nil
}

func grow(t *testing.T, c *Journal, n int) {
	t.Helper()
	for range n {
		if err := c.Update(t.Context(), bump); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStaleWriterDoesNotTrustADeletedNumber(t *testing.T) {
	for behind := 1; behind <= 9; behind++ {
		s := memory.New()
		stale, live := NewJournal(s, "c", 4), NewJournal(s, "c", 4)
		grow(t, stale, behind)
		grow(t, live, 20)
		if err := live.Trim(t.Context(), 1000); err != nil {
			t.Fatal(err)
		}
		grow(t, stale, 1)
		head, err := NewJournal(s, "c", 4).Refresh(t.Context())
		if want := int64(behind + 21); err != nil || head.Number != want || head.Lane.Version != want {
			t.Fatalf("from %d: the head is %+v, %v; want version %d", behind, head, err, want)
		}
		// The stale writer did create its number again, and no reader may take that for real.
		if _, err := NewJournal(s, "c", 4).Read(t.Context(), int64(behind+1)); !errors.Is(err, ErrTrimmed) {
			t.Errorf("from %d: reading the stale entry gives %v", behind, err)
		}
	}
}

func TestTrimKeepsTheStoreBounded(t *testing.T) {
	s := memory.New()
	c := NewJournal(s, "c", 4)
	for range 100 {
		grow(t, c, 1)
		if err := c.Trim(t.Context(), 1000); err != nil {
			t.Fatal(err)
		}
	}
	if names, _ := s.List(t.Context(), ""); len(names) > 7 {
		t.Errorf("the store holds %v", names)
	}
}

func TestDamageIsNamed(t *testing.T) {
	s := memory.New()
	c := NewJournal(s, "c", 4)
	grow(t, c, 2)
	name := c.entryName(2)
	whole, _ := s.Get(t.Context(), name)
	flipped := append([]byte(nil), whole...)
	flipped[len(flipped)/2] ^= 1
	for _, data := range [][]byte{nil, whole[:len(whole)-1], flipped} {
		if err := errors.Join(s.Delete(t.Context(), name), s.Create(t.Context(), name, data)); err != nil {
			t.Fatal(err)
		}
		err := NewJournal(s, "c", 4).Update(t.Context(), bump)
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAQueueIsReadFromAnyRow(t *testing.T) {
	c := NewJournal(memory.New(), "c", 4)
	const perEntry = 3000 // several blocks
	for entry := range 3 {
		var w RowWriter
		for i := range perEntry {
			w.Add(&Row{Data: fmt.Appendf(nil, "%01000d", entry*perEntry+i)})
		}
		if err := c.Update(t.Context(), func(next *Entry) error { next.Enqueue("q", &w); return nil }); err != nil {
			t.Fatal(err)
		}
		grow(t, c, 1)
	}
	queue, reader, read := c.Head().Queues["q"], QueueReader{Journal: c, Name: "q"}, 0
	for queue.Pending() > 0 {
		some := func(row *Row) bool { return row.Number < queue.Delivered.Rows+1300 }
		rows, after, err := reader.Read(t.Context(), queue, some)
		if err != nil || len(rows) == 0 {
			t.Fatalf("after %d rows: %v", read, err)
		}
		for _, row := range rows {
			if string(row.Data) != fmt.Sprintf("%01000d", read) {
				t.Fatalf("row %d is %s", read, strings.TrimLeft(string(row.Data), "0"))
			}
			read++
		}
		queue.Delivered = after
	}
	if read != 3*perEntry || queue.PendingBytes() != 0 {
		t.Errorf("read %d rows, and %d bytes are left", read, queue.PendingBytes())
	}
}

func FuzzDecode(f *testing.F) {
	var w RowWriter
	w.Add(&Row{Data: []byte(`{"a":1}`), Source: "s"})
	entry := &Entry{Header: Header{Queues: map[string]Queue{}}}
	entry.Enqueue("q", &w)
	data, _ := entry.encode()
	f.Add(data[:len(data)-crc32.Size])
	f.Add(entry.Sections[0].Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if size, _ := s2.DecodedLen(data); size < 1<<20 {
			if _, err := decodeRows(data); err != nil && !errors.Is(err, ErrDamaged) {
				t.Errorf("rows: %v", err)
			}
		}
		// With a right checksum, so that what lies behind it is reached.
		sealed := binary.LittleEndian.AppendUint32(data[:len(data):len(data)], crc32.Checksum(data, castagnoli))
		if entry, err := decodeEntry(sealed); err == nil {
			for _, section := range entry.Sections {
				if len(section.Data) != section.Length {
					t.Errorf("section %s has %d of %d bytes", section.Name, len(section.Data), section.Length)
				}
			}
		}
	})
}
