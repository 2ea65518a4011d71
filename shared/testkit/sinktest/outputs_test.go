package sinktest_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/sinktest"
)

// Rows that an output must reject.
const (
	notANumber = `{"k":"bad","g":"en","n":"many"}`
	noKey      = `{"k":"bad"}`
)

var tooLarge = `{"s":"` + strings.Repeat("x", 300_000) + `"}`

const (
	declared = ", columns: " + sinktest.Columns
	upsert   = ", mode: upsert, key: k"
)

func TestEmbedded(t *testing.T) {
	for keys, bad := range map[string]string{
		"type: sql" + declared:                                             notANumber,
		"type: sql" + upsert:                                               `{"g":"en"}`,
		"type: postgres" + declared + upsert:                               `{"k":"\u0000"}`,
		"type: cosmos, partitionKey: /g":                                   noKey,
		"type: cosmos, partitionKey: g, documentId: k":                     `{"k":"a/b","g":"en"}`,
		"type: table, table: rows, partitionKey: g, rowKey: k":             noKey,
		"type: eventhub, hub: next, partitionKey: g":                       noKey,
		"type: eventhub, hub: next, rowsPerMessage: 7":                     `{"s":"` + strings.Repeat("x", 1<<20) + `"}`,
		"type: servicebus, queue: a/b":                                     tooLarge,
		"type: http":                                                       tooLarge,
		"type: powerbi" + declared:                                         notANumber,
		"type: eventhouse, database: db" + declared:                        notANumber,
		"type: blob, container: lake, path: 'a/{g}/{date}'":                noKey,
		"type: blob, container: lake, format: json-array" + declared:       notANumber,
		"type: blob, container: lake, format: csv":                         `{"k":1,"K":2}`,
		"type: blob, container: lake, format: avro" + declared:             notANumber,
		"type: blob, container: lake, format: parquet" + declared:          notANumber,
		"type: blob, container: lake, format: delta, path: a/b" + declared: notANumber,
	} {
		t.Run(strings.Replace(keys, declared, ", declared", 1), func(t *testing.T) {
			t.Parallel()
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				o := newOutput(t, keys, nil)
				return o.subject(o.rows, bad)
			})
		})
	}
}

// A faked is an output whose real client calls a fake.
type faked struct {
	*output
	server *fake.Server
	rows   func() []string
	bad    string
	// repeats says that the service cannot drop a request that is sent again.
	repeats bool
}

var fakedOutputs = map[string]func(t *testing.T) faked{
	"cosmos": func(t *testing.T) faked {
		f := fake.NewCosmos("g")
		return faked{newOutput(t, "type: cosmos, partitionKey: g", settings{"Cosmos": f.ConnectionString()}), &f.Server, f.Rows, `{"g":"en","ttl":"soon"}`, false}
	},
	"cosmos by id": func(t *testing.T) faked {
		f := fake.NewCosmos("g", "b")
		o := newOutput(t, "type: cosmos, partitionKey: [g, b], documentId: k", settings{"Cosmos": f.ConnectionString()})
		return faked{o, &f.Server, f.Rows, noKey, false}
	},
	"powerbi": func(t *testing.T) faked {
		f := fake.NewPowerBI()
		o := newOutput(t, "type: powerbi, workspace: 00000000-0000-0000-0000-000000000000"+declared, settings{"PowerBI__endpoint": f.URL})
		return faked{o, &f.Server, f.Rows, notANumber, true}
	},
	"eventhouse": func(t *testing.T) faked {
		f := fake.NewKusto()
		o := newOutput(t, "type: eventhouse, database: my db"+declared, settings{"Eventhouse": f.URL})
		check(t, f.Run(o.definition()))
		return faked{o, &f.Server, f.Rows, notANumber, true}
	},
	"servicebus by key": func(t *testing.T) faked {
		f := fake.NewServiceBus("a/b")
		return faked{newOutput(t, "type: servicebus, queue: a/b", settings{"ServiceBus": f.ConnectionString()}), &f.Server, f.Rows, tooLarge, false}
	},
	"servicebus by identity": func(t *testing.T) faked {
		f := fake.NewServiceBus("news")
		f.Sessions = true
		o := newOutput(t, "type: servicebus, topic: news, partitionKey: g", settings{"ServiceBus__fullyQualifiedNamespace": f.Host()})
		return faked{o, &f.Server, f.Rows, noKey, false}
	},
	"http": func(t *testing.T) faked {
		f := fake.NewWebhook()
		f.MaxBytes = 4000
		return faked{newOutput(t, "type: http", settings{"Http": f.URL + "/api/rows?code=hush"}), &f.Server, f.Rows, `{"s":"poison"}`, false}
	},
}

func forEachFake(t *testing.T, test func(t *testing.T, start func(*testing.T) faked)) {
	for name, start := range fakedOutputs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(t *testing.T) faked {
				f := start(t)
				t.Cleanup(f.server.Close)
				return f
			})
		})
	}
}

func TestOnFakes(t *testing.T) {
	forEachFake(t, func(t *testing.T, start func(*testing.T) faked) {
		sinktest.Run(t, func(t *testing.T) sinktest.Subject {
			f := start(t)
			return f.subject(f.rows, f.bad)
		})
	})
}

func TestFaultsLoseNothing(t *testing.T) {
	forEachFake(t, func(t *testing.T, start func(*testing.T) faked) {
		f := start(t)
		out, written := f.open(), 0
		write := func(faults ...fake.Fault) {
			f.server.Inject(faults...)
			b := sinktest.NewBatch(written/2, sinktest.Rows(written, written+6)...)
			writeUntilDone(t, out, b)
			expectRejected(t, b, nil)
			written += 6
		}
		write(401)
		write(429, 429)
		write(503)
		write(500, 401, 408)
		sinktest.Expect(t, f.rows(), sinktest.Rows(0, written))

		write(fake.LostReply)
		rows := f.rows()
		if f.repeats {
			// The request in flight lands twice, and its rows carry the same ids.
			slices.Sort(rows)
			if len(rows) != written+6 || !strings.Contains(rows[0], `"SluiceRowId":"`) {
				t.Errorf("got %d rows such as %s", len(rows), rows[0])
			}
			rows = slices.Compact(rows)
		}
		sinktest.Expect(t, rows, sinktest.Rows(0, written))
	})
}

func TestADeniedSinkWaits(t *testing.T) {
	forEachFake(t, func(t *testing.T, start func(*testing.T) faked) {
		f := start(t)
		f.server.Inject(403)
		expectSetup(t, f.open(), "403")
	})
}

func TestBlobStorage(t *testing.T) {
	s := settings{"AzureWebJobsStorage": needs(t, "SLUICE_TEST_STORAGE")}
	for _, format := range []string{"json", "delta"} {
		t.Run(format, func(t *testing.T) {
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				o := newOutput(t, "type: blob, container: sluice-test, format: "+format+", path: "+unique()+declared, s)
				return o.subject(o.rows, notANumber)
			})
		})
	}
}

func TestTableStorage(t *testing.T) {
	connection := needs(t, "SLUICE_TEST_STORAGE")
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		o := newOutput(t, "type: table, partitionKey: g, rowKey: k, table: "+unique(), settings{"AzureWebJobsStorage": connection})
		account, err := aztables.NewServiceClientFromConnectionString(connection, nil)
		check(t, err)
		return o.subject(func() (rows []string) {
			for pager := account.NewClient(o.config.Table).NewListEntitiesPager(nil); pager.More(); {
				page, err := pager.NextPage(t.Context())
				if err != nil {
					t.Log(err) // before its first row there is no table
					break
				}
				for _, entity := range page.Entities {
					rows = append(rows, string(entity))
				}
			}
			return rows
		}, `{"k":"k","g":"en","a b":1}`)
	})
}

func TestEventHubs(t *testing.T) {
	s := settings{"EventHub": needs(t, "SLUICE_TEST_EVENTHUB")}
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		o := newOutput(t, "type: eventhub, partitionKey: g, hub: "+cmp.Or(os.Getenv("SLUICE_TEST_EVENTHUB_NAME"), "sluice-test"), s)
		earlier := o.rows()
		return o.subject(func() []string {
			before := map[string]int{}
			for _, row := range earlier {
				before[row]++
			}
			return slices.DeleteFunc(o.rows(), func(row string) bool { before[row]--; return before[row] >= 0 })
		}, noKey)
	})
}
