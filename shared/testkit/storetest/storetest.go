// Package storetest is the one test suite of every [store.Store].
package storetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	"sluice/shared/runtime/store"
)

// Run tests a store, under a prefix of its own. open returns another handle on
// the same objects, as a second process would have.
func Run(t *testing.T, open func() store.Store) {
	tests := map[string]func(t *testing.T, open func() store.Store, prefix string){
		"an object never changes":      neverChanges,
		"a list is whole and in order": lists,
		"one creator wins":             oneWins,
		"a stream is read in ranges":   streams,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, open, rand.Text()+"/") })
	}
}

func expect(t *testing.T, call string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", call, got, want)
	}
}

func neverChanges(t *testing.T, open func() store.Store, prefix string) {
	ctx := t.Context()
	s := open()
	large := bytes.Repeat([]byte{0, 255}, 1<<19)
	for name, data := range map[string][]byte{"a/b/c": []byte("first"), "empty": {}, "é 😀+%2F&=": large} {
		name = prefix + name
		_, err := s.Get(ctx, name)
		expect(t, "get before create", err, store.ErrNotFound)
		expect(t, "delete before create", s.Delete(ctx, name), nil)
		expect(t, "create", s.Create(ctx, name, data), nil)
		expect(t, "second create", open().Create(ctx, name, []byte("second")), store.ErrExists)
		if got, err := open().Get(ctx, name); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("get %s: %d bytes and %v, want the %d created", name, len(got), err, len(data))
		}
		expect(t, "delete", s.Delete(ctx, name), nil)
		_, err = s.Get(ctx, name)
		expect(t, "get after delete", err, store.ErrNotFound)
		expect(t, "create after delete", s.Create(ctx, name, data), nil)
		expect(t, "delete", s.Delete(ctx, name), nil)
	}
}

func streams(t *testing.T, open func() store.Store, prefix string) {
	ctx := t.Context()
	s := open()
	for _, size := range []int{1, 256 << 10, 9<<20 + 1} {
		name := fmt.Sprint(prefix, size)
		data := make([]byte, size)
		_, _ = rand.Read(data) // it never fails
		write := func(w io.Writer) error {
			var errs []error
			for piece := range slices.Chunk(data, 700_001) {
				_, err := w.Write(piece)
				errs = append(errs, err)
			}
			return errors.Join(errs...)
		}
		broken := errors.New("broken")
		fail := func(w io.Writer) error { return errors.Join(write(w), broken) }
		expect(t, "failed create", s.CreateFrom(ctx, name, fail), broken)
		_, err := s.GetRange(ctx, name, 0, 1)
		expect(t, "range after a failed create", err, store.ErrNotFound)
		expect(t, "create", s.CreateFrom(ctx, name, write), nil)
		expect(t, "second create", open().CreateFrom(ctx, name, write), store.ErrExists)

		if got, err := open().Get(ctx, name); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("get %s: %d bytes and %v", name, len(got), err)
		}
		for _, offset := range []int{0, size / 3, size - 1} {
			for _, length := range []int{1, 300 << 10, 2 * size} {
				got, err := open().GetRange(ctx, name, int64(offset), int64(length))
				if err != nil || !bytes.Equal(got, data[offset:min(size, offset+length)]) {
					t.Fatalf("%d bytes from %d of %s: got %d and %v", length, offset, name, len(got), err)
				}
			}
		}
		expect(t, "delete", s.Delete(ctx, name), nil)
		expect(t, "create after delete", s.CreateFrom(ctx, name, write), nil)
		expect(t, "delete", s.Delete(ctx, name), nil)
	}
}

func lists(t *testing.T, open func() store.Store, prefix string) {
	s := open()
	var all []string
	for _, name := range []string{"Z", "a-1", "a/1", "a/10", "a/2", "a/b/1", "ab/1", "b"} {
		all = append(all, prefix+name)
	}
	for _, name := range slices.Backward(all) {
		expect(t, "create", s.Create(t.Context(), name, nil), nil)
	}
	wanted := map[string][]string{"": all, "a": all[1:7], "a/": all[2:6], "a/1": all[2:4], "c/": nil, "b/": nil}
	for under, want := range wanted {
		got, err := s.List(t.Context(), prefix+under)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("list %q: got %q and %v, want %q", under, got, err, want)
		}
	}
	for _, name := range all {
		expect(t, "delete", s.Delete(t.Context(), name), nil)
	}
}

func oneWins(t *testing.T, open func() store.Store, prefix string) {
	for round := range 10 {
		name := fmt.Sprint(prefix, "race/", round)
		results := make([]error, 8)
		var writers sync.WaitGroup
		// The delete empties the folder that the creators write in.
		writers.Go(func() { _ = open().Delete(t.Context(), fmt.Sprint(prefix, "race/", round-1)) })
		for i := range results {
			writers.Go(func() { results[i] = open().Create(t.Context(), name, []byte{byte(i)}) })
		}
		writers.Wait()
		data, err := open().Get(t.Context(), name)
		expect(t, "get", err, nil)
		for i, result := range results {
			want := store.ErrExists
			if won := i == int(data[0]); won {
				want = nil
			}
			if !errors.Is(result, want) {
				t.Fatalf("writer %d's object stands, and the results are %v", data[0], results)
			}
		}
	}
}
