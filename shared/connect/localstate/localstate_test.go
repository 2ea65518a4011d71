package localstate_test

import (
	"path/filepath"
	"testing"

	"sluice/shared/connect/localstate"
	"sluice/shared/runtime/store"
	"sluice/shared/testkit/storetest"
)

func TestSuite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	storetest.Run(t, func() store.Store {
		s := localstate.New(path)
		t.Cleanup(func() { _ = s.Close() })
		return s
	})
}
