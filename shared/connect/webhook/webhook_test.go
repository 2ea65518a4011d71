package webhook_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
)

func TestEmbedded(t *testing.T) {
	outputtest.RunEmbedded(t, outputtest.Case{Keys: "type: http", Bad: outputtest.RowOfSize(300_000)})
}

func TestOnFake(t *testing.T) {
	outputtest.RunOnFake(t, func(t *testing.T) outputtest.Faked {
		f := fake.NewWebhook()
		f.MaxBytes = 4000
		o := outputtest.New(t, "type: http", outputtest.Settings{"Http": f.URL + "/api/rows?code=hush"})
		return outputtest.Faked{Output: o, Server: &f.Server, Rows: f.Rows, Bad: `{"s":"poison"}`}
	})
}

func TestConnection(t *testing.T) {
	outputtest.RunConnection(t, "type: http", "http://{host}:{port}/hooks/{secret}?code={secret}")
}

func TestARedirectIsNoSuccess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/sign-in" {
			http.Redirect(w, r, "/sign-in", http.StatusFound)
		}
	}))
	defer server.Close()
	o := outputtest.New(t, "type: http", outputtest.Settings{"Http": server.URL})
	sinktest.ExpectSetup(t, o.Open(), "302")
}
