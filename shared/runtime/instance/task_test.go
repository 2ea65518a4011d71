package instance

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestATaskThatIsStartedWhileRunningRunsOnceMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := NewGroup()
		in := &Instance{Background: group.Go}
		var task Task
		runs := 0
		gate := make(chan struct{})
		work := func(context.Context) error {
			<-gate
			runs++
			return fmt.Errorf("run %d", runs)
		}

		started := Runs{in.Start(t.Context(), &task, work)}
		for range 3 {
			started = append(started, in.Start(t.Context(), &task, work))
		}
		close(gate)
		err := started.Wait(t.Context())
		group.Stop(t.Context())
		if runs != 2 || err == nil || err.Error() != "run 1" {
			t.Errorf("%d runs, and the caller got %v", runs, err)
		}
	})
}

func TestStopCancelsWhatOutlastsItAndLetsNothingIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := NewGroup()
		var cause error
		group.Go(func(ctx context.Context) {
			<-ctx.Done()
			cause = ctx.Err()
		})

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		group.Stop(ctx)
		if !errors.Is(cause, context.Canceled) || group.Enter() {
			t.Errorf("the work ended with %v, or a call was let in", cause)
		}
	})
}
