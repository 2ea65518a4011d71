package budget_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"sluice/shared/runtime/budget"
)

func TestReferencesTakeFromTheMergesShareDownToItsFloor(t *testing.T) {
	b := budget.New(1000)
	for _, step := range []struct {
		grow, merge int64
		fit         bool
	}{{0, 400, true}, {150, 250, true}, {150, 100, true}, {500, 100, false}, {-800, 400, true}} {
		b.HoldReferences(step.grow)
		if b.MergeBytes() != step.merge || b.ReferencesFit(0) != step.fit {
			t.Errorf("with %d bytes of references, the merge has %d and fit is %t; want %+v",
				b.ReferenceBytes(), b.MergeBytes(), b.ReferencesFit(0), step)
		}
	}
}

func TestLargeWorkRunsAloneAndIsNotOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := budget.NewPool(100)
		admitted := make(chan budget.Grant, 3)
		for _, bytes := range []int64{10, 5000, 20} {
			go func() {
				grant, _ := pool.Take(t.Context(), bytes)
				admitted <- grant
			}()
			synctest.Wait()
		}
		for _, want := range []int64{10, 100, 20} {
			if len(admitted) != 1 || pool.Taken() != want {
				t.Fatalf("%d are admitted with %d bytes, want one with %d", len(admitted), pool.Taken(), want)
			}
			grant := <-admitted
			grant.Release()
			synctest.Wait()
		}
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := budget.NewPool(100)
		grant, _ := pool.Take(t.Context(), 100)
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		if _, err := pool.Take(ctx, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
		grant.Release()
		if pool.Taken() != 0 {
			t.Errorf("%d bytes are still taken", pool.Taken())
		}
	})
}

func TestSmallWorkPassesAFullPoolAndAGrantCanShrink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // a wait would fail as a deadlock
		pool := budget.NewPool(1 << 20)
		all, _ := pool.Take(t.Context(), pool.Size())
		small, _ := pool.Take(t.Context(), pool.Small())
		small.Release()
		all.Shrink(1000)
		_, _ = pool.Take(t.Context(), pool.Size()-1000)
		if pool.Taken() != pool.Size() {
			t.Errorf("%d bytes are taken, want %d", pool.Taken(), pool.Size())
		}
	})
}
