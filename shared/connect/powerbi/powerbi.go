// Package powerbi pushes rows to a table of a Power BI push semantic model,
// which the REST API calls a dataset.
//
// [Service] holds the row checks and the rate limit, and [New] is the way to the service.
package powerbi

import (
	"fmt"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// Where the service is, and the scope of an Entra token for it.
const (
	Endpoint = "https://api.powerbi.com"
	Scope    = "https://analysis.windows.net/powerbi/api/.default"
)

// The service's limits.
const (
	maxColumns        = 75 - 1 // one is the row's id
	maxTextLength     = 4000
	requestRows       = 10_000
	requestBytes      = 15_000_000
	requestsPerMinute = 120
	rowsPerHour       = 1_000_000
)

// Config describes one output.
type Config struct {
	Output         string // "job/output"
	Workspace      string // its id; empty for the signed-in user's own
	Dataset, Table string
	Columns        []sink.Column
	Selected       sink.Selection
}

// Service returns the checks of a row, and the pace that keeps all instances
// together within the service's rates.
func Service(c Config) sink.Service {
	table := sink.NewTable(c.Table, c.Columns)
	service := sink.Service{
		Output: c.Output,
		Traits: sink.Traits{Delivery: sink.Cursor, MaxRows: 2500, MaxBytes: 4 << 20, Pause: func(rows int) time.Duration {
			return max(time.Minute/requestsPerMinute, time.Duration(rows)*time.Hour/rowsPerHour)
		}},
		Encode: func(row *sink.Row, item *sink.Item) (err error) {
			data := row.Data
			if len(c.Columns) > 0 {
				data, err = table.Reshape(row)
				if err != nil {
					return err
				}
			}
			item.Data, err = flatten(data, table)
			return err
		},
	}
	if len(c.Columns) > 0 {
		service.Fault = table.Admit(c.Selected)
	} else if len(c.Selected.Names) > maxColumns {
		service.Fault = sink.Setupf("the query selects %d columns, and Power BI has room for %d", len(c.Selected.Names), maxColumns)
	}
	return service
}

// flatten makes text of records, arrays and the values of columns that Power BI holds as text.
func flatten(row []byte, declared *sink.Table) ([]byte, error) {
	flat, count := append(make([]byte, 0, len(row)), '{'), 0
	for key, v := range value.RawComposite(value.Record, row, false).Fields() {
		name := key.Text()
		count++
		if count > maxColumns {
			return nil, fmt.Errorf("column %s is past the %d that Power BI has room for", name, maxColumns)
		}
		place := declared.Place(name)
		if place < 0 && sink.IsInexactInteger(v) {
			return nil, fmt.Errorf("column %s holds %s, which a Double would round; declare it as bigint or nvarchar", name, v.Brief())
		}
		if v.Kind() >= value.Record || place >= 0 && dataType(declared.Columns[place].Type) == "String" {
			v = sink.AsText(v)
		}
		if text := v.Text(); len(text) > maxTextLength && sink.UTF16Length(text) > maxTextLength {
			return nil, fmt.Errorf("column %s has %d characters, and the limit of Power BI is %d", name, sink.UTF16Length(text), maxTextLength)
		}
		flat = sink.AppendField(flat, name, v)
	}
	return append(flat, '}'), nil
}

func dataType(t sink.Type) string {
	switch {
	case t.Class == sink.Bit:
		return "Boolean"
	case t.Class == sink.Integer:
		return "Int64"
	case t.Class == sink.Float, t.Class == sink.Decimal && t.Precision <= 15: // a Double keeps 15 digits
		return "Double"
	case t.Class == sink.Datetime && !t.Offset:
		return "DateTime"
	}
	return "String"
}
