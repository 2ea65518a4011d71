package outbox_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/shared/runtime/budget"
	"sluice/shared/testkit/stagetest"
)

func TestAHungOutputsLanesLeaveRoomForAnotherOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		hung, working := stagetest.Cursor(), stagetest.Cursor()
		hung.Before = func(context.Context) error {
			<-answer
			return nil
		}
		r := stagetest.New(t, copying+" SELECT v INTO p FROM i", hung, working)
		r.Tuning.Workers = 4
		p := r.Start("a")
		pool := budget.NewPool(100_000) // it has room for two of these rows on their way out
		p.Outboxes.Instance.Budget.Rows = pool
		for partition := range 2 {
			p.Accept(partition, r.Send(partition, fmt.Sprintf(`{"v":%q}`, strings.Repeat("x", 10_000))))
			go p.Outboxes.OfLane(p.Lane(partition)).Deliver(t.Context())
			synctest.Wait()
		}
		if taken := pool.Taken(); len(working.Rows()) != 2 || taken == 0 || taken > pool.Size()/2 {
			t.Errorf("the working output has %d rows, and the hung one %d bytes", len(working.Rows()), taken)
		}

		close(answer)
		synctest.Wait()
		if len(hung.Rows()) != 2 || pool.Taken() != 0 {
			t.Errorf("the mended output has %d rows, and %d bytes are still taken", len(hung.Rows()), pool.Taken())
		}
	})
}

func TestAFileOfSmallRowsClosesAtTheLimitOnRows(t *testing.T) {
	out := stagetest.Files(time.Hour)
	r := stagetest.New(t, copying, out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, slices.Repeat([]string{strings.Repeat(`{"v":1}`, 1000)}, 201)...))
	r.Must(p.Deliver())
	if files := out.Writes(); len(files) != 1 || len(files[0]) != 200_000 {
		t.Errorf("got %d rows in %d files", len(out.Rows()), len(files))
	}
}
