package blobstore_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"sluice/shared/connect/blob/blobstore"
	"sluice/shared/runtime/store"
	"sluice/shared/testkit/storetest"
	"sluice/shared/testkit/testenv"
)

func openContainer(t *testing.T, connectionString string) store.Store {
	account, err := blobstore.FromConnectionString(connectionString)
	testenv.Must(t, err)
	return account.Container("sluice-test")
}

func TestSuite(t *testing.T) {
	s := openContainer(t, testenv.Need(t, "SLUICE_TEST_STORAGE"))
	storetest.Run(t, func() store.Store { return s })
}

func TestTheWrongKeyIsAFaultOfTheSetUp(t *testing.T) {
	const key = "d3Jvbmcga2V5"
	right := testenv.Need(t, "SLUICE_TEST_STORAGE")
	wrong := regexp.MustCompile(`AccountKey=[^;]+`).ReplaceAllString(right, "AccountKey="+key)
	err := openContainer(t, wrong).Create(t.Context(), "a", nil)
	if !errors.Is(err, store.ErrSetup) || strings.Contains(err.Error(), key) {
		t.Errorf("got %v, want ErrSetup without the key", err)
	}
}
