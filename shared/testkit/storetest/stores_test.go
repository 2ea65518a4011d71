package storetest_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/shared/connect/blob/blobstore"
	"sluice/shared/connect/blob/folder"
	"sluice/shared/connect/localstate"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/store/memory"
	"sluice/shared/testkit/storetest"
)

func TestMemory(t *testing.T) {
	s := memory.New()
	storetest.Run(t, func() store.Store { return s })
}

func TestFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	storetest.Run(t, func() store.Store { return folder.New(dir) })

	for _, name := range []string{"../outside", "/rooted", "a/../../outside", "", ".", "a//b"} {
		if err := folder.New(dir).Create(t.Context(), name, nil); err == nil {
			t.Errorf("created %q", name)
		}
	}
}

func TestLocalState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	storetest.Run(t, func() store.Store {
		s := localstate.New(path)
		t.Cleanup(func() { _ = s.Close() })
		return s
	})
}

func blobContainer(t *testing.T, connectionString string) store.Store {
	if connectionString == "" {
		t.Skip("SLUICE_TEST_STORAGE is not set")
	}
	account, err := blobstore.FromConnectionString(connectionString)
	if err != nil {
		t.Fatal(err)
	}
	return account.Container("sluice-test")
}

func TestBlob(t *testing.T) {
	s := blobContainer(t, os.Getenv("SLUICE_TEST_STORAGE"))
	storetest.Run(t, func() store.Store { return s })
}

func TestBlobWithTheWrongKey(t *testing.T) {
	const key = "d3Jvbmcga2V5"
	s := blobContainer(t, regexp.MustCompile(`AccountKey=[^;]+`).ReplaceAllString(os.Getenv("SLUICE_TEST_STORAGE"), "AccountKey="+key))
	if err := s.Create(t.Context(), "a", nil); !errors.Is(err, store.ErrSetup) || strings.Contains(err.Error(), key) {
		t.Errorf("got %v, want ErrSetup without the key", err)
	}
}
