package folder_test

import (
	"path/filepath"
	"testing"

	"sluice/shared/connect/blob/folder"
	"sluice/shared/runtime/store"
	"sluice/shared/testkit/storetest"
)

func TestSuite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	storetest.Run(t, func() store.Store { return folder.New(dir) })
}

func TestANameCannotLeaveTheFolder(t *testing.T) {
	s := folder.New(filepath.Join(t.TempDir(), "a", "store"))
	for _, name := range []string{"../outside", "/rooted", "a/../../outside", "", ".", "a//b"} {
		if err := s.Create(t.Context(), name, nil); err == nil {
			t.Errorf("created %q", name)
		}
	}
}
