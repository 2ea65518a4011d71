package app_test

import (
	"fmt"
	"testing"
	"time"

	"sluice/shared/testkit/apptest"
)

func TestAMendedReferenceIsHealthyAtTheNextTick(t *testing.T) {
	const yaml = config + "\nreferences: {r: {container: ref, path: %s, refresh: 1h}}"
	const query = "SELECT r.name INTO o FROM i JOIN r ON i.k = r.k"
	const good = `{"k":1,"name":"one"}`
	for name, mend := range map[string]func(*apptest.Rig){
		"the data": func(r *apptest.Rig) {
			apptest.WriteFiles(t, r.DataDir, map[string]string{"blob/ref/r.json": good})
		},
		"the data, and a restart": func(r *apptest.Rig) {
			apptest.WriteFiles(t, r.DataDir, map[string]string{"blob/ref/r.json": good})
			r.Redeploy(nil)
		},
		"the job": func(r *apptest.Rig) { r.Redeploy(files(query, fmt.Sprintf(yaml, "other.json"))) },
	} {
		t.Run(name, func(t *testing.T) {
			r := apptest.New(t, files(query, fmt.Sprintf(yaml, "r.json")))
			apptest.WriteFiles(t, r.DataDir, map[string]string{"blob/ref/r.json": good, "blob/ref/other.json": good})
			r.Must(process(r, 0, noon, `{"k":1}`))

			apptest.WriteFiles(t, r.DataDir, map[string]string{"blob/ref/r.json": "{broken"})
			r.Skip(time.Hour)
			r.Must(process(r, 1, noon.Add(time.Hour), `{"k":1}`))
			for range 10 {
				r.Skip(time.Minute)
				r.Fire()
			}
			if r.Status(t.Context()).Healthy {
				t.Fatal("a reference that cannot be refreshed is healthy")
			}

			mend(r)
			r.Fire()
			if status := r.Status(t.Context()); !status.Healthy {
				t.Errorf("got %q", status.Jobs[0].Problems)
			}
		})
	}
}
