package sqltable_test

import (
	"os"
	"testing"

	"sluice/shared/testkit/apptest"
	"sluice/shared/testkit/testenv"
)

// openStored runs the app in testdata/v1 on the data that version 0.1.0 left after four events.
// That version rounded nothing, so it made dead letters of two events' times and of one window's averages.
func openStored(t *testing.T) *apptest.Rig {
	files := map[string]string{}
	for _, name := range []string{"fleet/job.yaml", "fleet/query.asaql"} {
		text, err := os.ReadFile("testdata/v1/functions/" + name)
		testenv.Must(t, err)
		files[name] = string(text)
	}
	r := apptest.New(t, files)
	r.Must(os.CopyFS(r.DataDir, os.DirFS("testdata/v1/data")))
	return r
}

func TestStoredLettersReplayRounded(t *testing.T) {
	r := openStored(t)
	result, err := r.Named("fleet").Replay(t.Context(), nil)
	r.Must(err)
	r.Fire()
	if result.Replayed != 3 || len(r.Letters("fleet")) > 0 {
		t.Errorf("got %+v, want all three letters replayed", result)
	}
	r.WantRows("fleet", "averages",
		`{'truck':'a','mean':61.33,'fuel':1.3333334,'windowEnd':'2026-01-02T10:01:00.000Z'}`)
	r.WantRows("fleet", "seen",
		`{'truck':'a','at':'2026-01-02T10:00:01.127Z'}`,
		`{'truck':'a','at':'2026-01-02T10:00:02.120Z'}`,
		`{'truck':'a','at':'2026-01-02T10:00:04.000Z'}`,
		`{'truck':'a','at':'2026-01-02T10:01:01.000Z'}`)
}

func TestStoredKeysGoOnAccumulating(t *testing.T) {
	const trip = "0000000A-0000-0000-0000-000000000000"
	r := openStored(t)
	r.Send("pings", `{"truck":"a","trip":"`+trip+`","at":"2026-01-02T10:02:01Z","speed":1,"fuel":1}`)
	r.Deliver()
	r.Fire()
	r.WantRows("fleet", "trips", `{'trip':'`+trip+`','n':5}`)
	r.WantRows("fleet", "days", `{'day':'2026-01-02T00:00:00.0000000Z','n':4}`)
}
