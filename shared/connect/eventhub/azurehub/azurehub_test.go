package azurehub

import (
	"cmp"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/Azure/go-amqp"

	"sluice/shared/testkit/hubtest"
)

func TestSuite(t *testing.T) {
	config := Config{ConnectionString: os.Getenv("SLUICE_TEST_EVENTHUB"), Hub: cmp.Or(os.Getenv("SLUICE_TEST_EVENTHUB_NAME"), "sluice-test")}
	if config.ConnectionString == "" {
		t.Skip("SLUICE_TEST_EVENTHUB is not set")
	}
	h, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	hubtest.Run(t, h)
}

func TestConnectionStrings(t *testing.T) {
	const base = "Endpoint=sb://127.0.0.1:1/;SharedAccessKeyName=k;SharedAccessKey=hush"
	for text, want := range map[string]string{base: "", base + ";EntityPath=Orders": "", base + ";EntityPath=other": "for the hub other", "hush": "must be Endpoint="} {
		_, err := New(Config{ConnectionString: text, Hub: "orders"})
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEventOfKeepsWhatJSONHasNoFormFor(t *testing.T) {
	event := eventOf(&azeventhubs.ReceivedEventData{
		EventData:      azeventhubs.EventData{Properties: map[string]any{"at": time.Unix(0, 0).UTC(), "id": amqp.UUID{1}, "nan": math.NaN(), "n": int64(1<<53 + 1)}},
		RawAMQPMessage: &azeventhubs.AMQPAnnotatedMessage{Body: azeventhubs.AMQPAnnotatedMessageBody{Value: "a value section"}},
	})
	const want = `{"at":"1970-01-01T00:00:00Z","id":"01000000-0000-0000-0000-000000000000","n":9007199254740993,"nan":"NaN"}`
	if string(event.Properties) != want || string(event.Body) != "a value section" {
		t.Errorf("got the properties %s and the body %q", event.Properties, event.Body)
	}
}
