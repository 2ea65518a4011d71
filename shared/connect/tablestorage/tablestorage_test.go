package tablestorage_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

const keyed = "type: table, partitionKey: g, rowKey: k"

func TestEmbedded(t *testing.T) {
	outputtest.RunEmbedded(t, outputtest.Case{Keys: keyed + ", table: rows", Bad: outputtest.NoKey, Keyed: true})
}

func TestOnAzurite(t *testing.T) {
	connection := testenv.Need(t, "SLUICE_TEST_STORAGE")
	account, err := aztables.NewServiceClientFromConnectionString(connection, nil)
	testenv.Must(t, err)
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		table := testenv.UniqueName()
		o := outputtest.New(t, keyed+", table: "+table, outputtest.Settings{"AzureWebJobsStorage": connection})
		o.Keyed = true
		rows := func() []string { return entitiesOf(t, account.NewClient(table)) }
		return o.Subject(rows, `{"k":"k","g":"en","a b":1}`)
	})
}

func entitiesOf(t *testing.T, table *aztables.Client) (rows []string) {
	pager := table.NewListEntitiesPager(nil)
	for pager.More() {
		page, err := pager.NextPage(t.Context())
		if err != nil {
			t.Log(err) // before its first row there is no table
			return rows
		}
		for _, entity := range page.Entities {
			rows = append(rows, string(entity))
		}
	}
	return rows
}

func TestADatetimeIsStoredAsItsText(t *testing.T) {
	const at = "2026-01-02T03:04:05.5000000Z"
	o := outputtest.New(t, "type: table, table: rows, partitionKey: at", nil)
	o.Selected = sink.Selection{Columns: []value.Column{{Name: "at", Kind: value.Datetime}}}
	sinktest.NewBatch(0, `{"at":"`+at+`"}`).WriteTo(t, o.Open())
	sinktest.ExpectCells(t, o.Rows(), "PartitionKey at", at+"|"+at)
}

func TestConnection(t *testing.T) {
	const setting = "TableEndpoint=http://{host}:{port}/account;SharedAccessSignature=sv=1&sig={secret}"
	outputtest.RunConnection(t, "type: table, table: rows, partitionKey: g", setting)
}

func TestMistakes(t *testing.T) {
	outputtest.ExpectMistakes(t, map[string]string{
		"type: table, table: rows":                       "needs a partitionKey",
		"type: table, table: rows, partitionKey: [a, b]": "takes one partitionKey column",
	})
}

func TestTheKeyColumnsReplaceFieldsWithTheKeysNames(t *testing.T) {
	o := outputtest.New(t, keyed+", table: rows", nil)
	b := sinktest.NewBatch(0, `{"g":"en","k":"a","PartitionKey":"x","RowKey":"y"}`).WriteTo(t, o.Open())
	sinktest.ExpectRejected(t, b, nil)
	sinktest.ExpectCells(t, o.Rows(), "PartitionKey RowKey", "en|a")
}
