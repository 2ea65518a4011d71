package app_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"sluice/shared/testkit/apptest"
)

func TestAReloadFreesTheOldJob(t *testing.T) {
	r := apptest.New(t, files(counting, config))
	r.Send("h", "{}")
	r.Deliver()
	old := weak.Make(r.Named("j").Pipeline)

	changed := strings.Replace(counting, "minute", "hour", 1)
	apptest.WriteFiles(t, filepath.Join(r.Dir, "functions"), files(changed, config))
	r.Must(r.Reload())

	// A stopped timer leaves the scheduler's heap a little later.
	for try := 0; old.Value() != nil; try++ {
		if try == 1000 {
			t.Fatal("something still holds the old job's state")
		}
		time.Sleep(10 * time.Millisecond)
		runtime.GC()
	}
}

func TestAWebhookThatHangsDelaysNoSQLRow(t *testing.T) {
	answer := make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answer }))
	defer webhook.Close()
	defer close(answer)

	r := apptest.New(t, files("SELECT v INTO o FROM i SELECT v INTO hook FROM i",
		"inputs: {i: {hub: h}}\noutputs: {o: {type: sql}, hook: {type: http}}"))
	r.Settings["Http"] = webhook.URL
	r.Redeploy(nil)
	for sequence := range int64(3) {
		r.Must(process(r, sequence, noon, `{"v":1}`))
	}

	rows := 0
	r.Must(r.Named("j").Rows(t.Context(), "o", func([]byte) error {
		rows++
		return nil
	}))
	if status := r.Status(t.Context()).Jobs[0]; rows != 3 || status.Outputs[1].Pending != 3 {
		t.Errorf("SQL has %d rows, and the status is %+v", rows, status.Outputs)
	}
}
