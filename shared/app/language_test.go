package app_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/apptest"
)

func TestALocaleReadsTheTextOfInputsAndReferences(t *testing.T) {
	const settings = "inputs: {i: {hub: h, format: csv}}\nreferences: {r: {file: r.csv}}\noutputs: {o: {type: sql}}\n"
	job := func(locale string) map[string]string {
		return map[string]string{
			"j/query.asaql": "SELECT TRY_CAST(units AS bigint) AS units, MONTH(due) AS month, r.fee * 2 AS fee " +
				"INTO o FROM i JOIN r ON i.k = r.k",
			"j/job.yaml": settings + locale,
			"j/r.csv":    "k;fee\na;1,250\n",
		}
	}
	const body = "k;units;due\na;40.000;06/07/2024\n"

	unset := apptest.New(t, job(""))
	unset.Send("h", body)
	unset.Deliver()
	letters := unset.Letters("j")
	if len(letters) != 1 || !strings.Contains(letters[0].Reason, "set locale") {
		t.Errorf("with no locale, the letters are %v", letters)
	}

	german := apptest.New(t, job("locale: de-DE"))
	german.Send("h", body)
	german.Deliver()
	german.WantRows("j", "o", "{'units':40000,'month':7,'fee':2.5}")
	if german.Named("j").Deployment() == unset.Named("j").Deployment() {
		t.Error("a locale does not change the deployment")
	}
}

func TestPartitionIdIsAnOutputsKeyThoughTheQueryDoesNotSelectIt(t *testing.T) {
	r := apptest.New(t, map[string]string{
		"j/query.asaql": "WITH bare AS (SELECT v FROM i PARTITION BY PartitionId) " +
			"SELECT v INTO onward FROM bare SELECT v INTO documents FROM bare",
		"j/job.yaml": "inputs: {i: {hub: h, partitions: 4}}\noutputs:\n" +
			"  onward: {type: eventhub, hub: next, partitionKey: PartitionId}\n" +
			"  documents: {type: cosmos, partitionKey: PartitionId}",
	})
	r.Do(http.MethodPost, "/h/partitions/3/messages", []byte(`{"v":1}`))
	r.Deliver()
	r.WantRows("j", "onward", "{'v':1}")
	if rows := r.Rows("j", "documents"); len(rows) != 1 || !strings.Contains(rows[0], "'PartitionId':'3'") {
		t.Errorf("the documents are %v", rows)
	}
}

func TestAWholeSumFitsAnIntegerColumn(t *testing.T) {
	r := apptest.New(t, map[string]string{
		"j/query.asaql": "SELECT SUM(v) OVER (LIMIT DURATION(minute, 1)) AS total INTO o FROM i",
		"j/job.yaml":    "inputs: {i: {hub: h, partitions: 1}}\noutputs: {o: {type: sql, columns: {total: int}}}",
	})
	r.Send("h", `{"v":13}`)
	r.Deliver()
	r.Skip(time.Minute)
	r.Fire()
	r.WantRows("j", "o", "{'total':13}")
}
