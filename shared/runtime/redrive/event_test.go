package redrive_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/stagetest"
)

const (
	expanding = "SELECT e.ArrayValue AS v INTO o FROM i CROSS APPLY GetArrayElements(list) e"
	manyRows  = 600
)

// largeEvent has 300 KB that no row takes, and rows that begin with "bad".
func largeEvent() string {
	list := make([]string, manyRows)
	for i := range list {
		list[i] = fmt.Sprintf(`"bad%d"`, i)
	}
	return fmt.Sprintf(`{"filler":%q,"list":[%s]}`, strings.Repeat("x", 300<<10), strings.Join(list, ","))
}

func storedNames(r *stagetest.Rig, folder string) []string {
	names, err := r.Store.List(r.T.Context(), "j/"+folder)
	r.Must(err)
	return names
}

// wantOneCopy runs a step, and then wants manyRows letters with the body. Neither the store
// nor the memory that was allocated may come near a copy for each letter.
func wantOneCopy(r *stagetest.Rig, body string, step func()) {
	r.T.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	step()
	letters := r.Letters()
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(manyRows/4*len(body)) {
		r.T.Errorf("%d bytes were allocated", allocated)
	}

	if len(letters) != manyRows {
		r.T.Fatalf("got %d letters", len(letters))
	}
	for _, letter := range letters {
		if *letter.Text != body {
			r.T.Fatalf("letter %s has another body", letter.ID)
		}
	}
	copies := 0
	for _, name := range storedNames(r, "") {
		data, err := r.Store.Get(r.T.Context(), name)
		r.Must(err)
		if bytes.Contains(data, []byte("filler")) {
			copies++
		}
	}
	if copies != 1 {
		r.T.Errorf("the store has %d copies of the event", copies)
	}
}

func TestAnEventIsKeptOnceForAllItsRefusedRows(t *testing.T) {
	for name, out := range map[string]*stagetest.Sink{"direct": stagetest.Idempotent(), "queued": stagetest.Cursor()} {
		t.Run(name, func(t *testing.T) {
			out.Refuses = "bad"
			r := stagetest.New(t, expanding, out)
			p, body := r.Start("a"), largeEvent()
			wantOneCopy(r, body, func() {
				p.Accept(0, r.Send(0, body))
				r.Must(p.Deliver())
			})
			r.Skip(time.Second)
			wantOneCopy(r, body, func() { replay(t, p) })

			out.Refuses = ""
			replay(t, p)
			rows := map[string]int{}
			for _, row := range out.Rows() {
				rows[row]++
			}
			if len(rows) != manyRows || len(out.Rows()) != manyRows || len(r.Letters()) > 0 {
				t.Errorf("got %d rows, of which %d differ", len(out.Rows()), len(rows))
			}
		})
	}
}

func TestABodyIsKeptOnceForAllItsFailedEvents(t *testing.T) {
	r := stagetest.New(t, "SELECT 10 / v AS q INTO o FROM i", stagetest.Idempotent())
	body := strings.Repeat(`{"v":0,"filler":"`+strings.Repeat("x", 500)+`"}`, manyRows)
	wantOneCopy(r, body, func() { r.Start("a").Accept(0, r.Send(0, body)) })
}

func TestEqualEventsKeepTheirOwnRows(t *testing.T) {
	out := stagetest.Idempotent()
	out.Refuses = "bad"
	r := stagetest.New(t, expanding, out)
	p := r.Start("a")
	const body = `{"list":["bad1","bad2"]} {"list":["bad3"]}`
	p.Accept(0, r.Send(0, body, body))
	out.Refuses = ""
	replay(t, p)
	const one, two, three = `{"v":"bad1"}`, `{"v":"bad2"}`, `{"v":"bad3"}`
	out.Want(t, one, two, three, one, two, three)
}
