package ingest_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"sluice/shared/testkit/stagetest"
)

func gzipped(text string) string {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, _ = w.Write([]byte(text)) // a buffer cannot fail
	_ = w.Close()
	return data.String()
}

func TestABodyThatGrowsVeryLargeWaitsForItsTurn(t *testing.T) {
	list := fmt.Sprintf(`{"k":%q,"a":[%s0]}`, strings.Repeat("x", 10_000), strings.Repeat("0,", 999))
	compressed := gzipped(`{"k":"` + strings.Repeat("x", 10<<20) + `"}`)
	for query, body := range map[string]string{
		"SELECT k INTO o FROM i CROSS APPLY GetArrayElements(a) e": list,
		"SELECT LEN(k) AS n INTO o FROM i":                         compressed,
	} {
		synctest.Test(t, func(t *testing.T) {
			out := stagetest.Idempotent()
			r := stagetest.New(t, query, out)
			p := r.Start("a")
			memory := p.Instance.Budget
			other, err := memory.LargeBody.Take(t.Context(), 1)
			r.Must(err)

			events := r.Send(0, body)
			ctx, giveUp := context.WithCancel(t.Context())
			go func() { err = p.Ingest.Accept(ctx, p.Lane(0), events) }()
			synctest.Wait()
			giveUp()
			synctest.Wait()
			if !errors.Is(err, context.Canceled) || len(out.Rows())+len(r.Letters()) > 0 {
				t.Errorf("%s: without its turn, it gave %v, %d rows and %v", query, err, len(out.Rows()), r.Letters())
			}

			other.Release()
			p.Accept(0, events)
			if held := memory.LargeBody.Taken() + memory.Growth.Taken(); len(out.Rows()) == 0 || held > 0 {
				t.Errorf("%s: it gave %d rows, and still holds %d bytes", query, len(out.Rows()), held)
			}
		})
	}
}
