package blob_test

import (
	"testing"

	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

const lake = "type: blob, container: lake"

func TestEmbedded(t *testing.T) {
	cases := []outputtest.Case{
		{Keys: lake + ", path: 'a/{g}/{date}'", Bad: outputtest.NoKey},
		{Keys: lake + ", format: csv", Bad: `{"k":1,"K":2}`},
	}
	for _, format := range []string{"json-array", "avro", "parquet", "delta, path: a/b"} {
		keys := lake + ", format: " + format + outputtest.Declared
		cases = append(cases, outputtest.Case{Keys: keys, Bad: outputtest.NotANumber})
	}
	outputtest.RunEmbedded(t, cases...)
}

func TestOnAzurite(t *testing.T) {
	settings := outputtest.Settings{"AzureWebJobsStorage": testenv.Need(t, "SLUICE_TEST_STORAGE")}
	for _, format := range []string{"json", "delta"} {
		t.Run(format, func(t *testing.T) {
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				keys := "type: blob, container: sluice-test, format: " + format + ", path: " + testenv.UniqueName()
				o := outputtest.New(t, keys+outputtest.Declared, settings)
				return o.Subject(o.Rows, outputtest.NotANumber)
			})
		})
	}
}

func TestConnection(t *testing.T) {
	const setting = "BlobEndpoint=http://{host}:{port}/account;SharedAccessSignature=sv=1&sig={secret}"
	outputtest.RunConnection(t, lake, setting)
}

func TestMistakes(t *testing.T) {
	outputtest.ExpectMistakes(t, map[string]string{
		"type: blob":                    "needs a container",
		lake + ", path: '../x'":         `no "." or ".."`,
		lake + ", path: '{a}/{b}'":      "one {column}",
		lake + ", path: '{date'":        "no partner",
		lake + ", path: '{datetime:Q}'": "may hold only",
		lake + ", format: delta":        "the table's folder",
		lake + ", delimiter: ';'":       "needs format: csv",
	})
}

func TestAFilesDatetimeKeepsItsMilliseconds(t *testing.T) {
	o := outputtest.New(t, "type: blob, container: lake, columns: {at: datetime}", nil)
	sinktest.NewBatch(0, `{"at":"2026-01-02T10:00:00.125Z"}`).WriteTo(t, o.Open())
	sinktest.ExpectCells(t, o.Rows(), "at", "2026-01-02T10:00:00.1250000Z")
}
