package memory_test

import (
	"testing"

	"sluice/shared/runtime/store"
	"sluice/shared/runtime/store/memory"
	"sluice/shared/testkit/storetest"
)

func TestSuite(t *testing.T) {
	s := memory.New()
	storetest.Run(t, func() store.Store { return s })
}
