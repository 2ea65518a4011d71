package powerbi

import (
	"fmt"
	"time"

	"sluice/shared/connect"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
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

// service returns the checks of a row, and the pace of requests.
func (c *Config) service(out connect.Output) sink.Service {
	e := encoder{declared: sink.NewTable(c.Table, c.declared()), selected: out.Selected}
	return sink.Service{
		Output: out.ID,
		Traits: sink.Traits{Delivery: sink.Cursor, ByColumn: true, MaxRows: 2500, MaxBytes: 4 << 20, Pause: pause},
		Fault:  e.admit(),
		Encode: e.encode,
	}
}

func (c *Config) declared() []sink.Column { return connect.DeclaredAs(c.Columns, sink.Type.Widest) }

// pause keeps all instances together within both of the service's rates.
func pause(rows int) time.Duration {
	return max(time.Minute/requestsPerMinute, time.Duration(rows)*time.Hour/rowsPerHour)
}

type encoder struct {
	declared *sink.Table // it has no columns unless the job declares some
	selected sink.Selection
}

func (e encoder) admit() error {
	if len(e.declared.Columns) > 0 {
		return e.declared.Admit(e.selected)
	}
	if count := len(e.selected.Columns); count > maxColumns {
		return sink.Setupf("the query selects %d columns, and Power BI has room for %d", count, maxColumns)
	}
	return nil
}

func (e encoder) encode(row *sink.Row, item *sink.Item) error {
	fields, err := e.fields(row)
	if err != nil {
		return err
	}
	for i, field := range fields {
		if i == maxColumns {
			return fmt.Errorf("column %s is past the %d that Power BI has room for", field.Name, maxColumns)
		}
		fields[i].Value, err = e.flatten(field.Name, field.Value)
		if err != nil {
			return err
		}
	}
	item.Fields = fields
	item.Data = sink.AppendObject(make([]byte, 0, len(row.Data)), fields)
	return nil
}

func (e encoder) fields(row *sink.Row) ([]sink.Field, error) {
	if len(e.declared.Columns) > 0 {
		return e.declared.Fields(e.selected, row)
	}
	fields := make([]sink.Field, 0, len(e.selected.Columns))
	for name, v := range row.Fields() {
		fields = append(fields, sink.Field{Name: name.Text(), Value: v})
	}
	return fields, nil
}

// flatten returns a value as Power BI holds it. Records, arrays and the values of String columns become text.
func (e encoder) flatten(name string, v value.Value) (value.Value, error) {
	place := e.declared.Place(name)
	isDeclared := place >= 0
	if !isDeclared && v.IsInexactInteger() && e.selected.Kind(name) != value.Bigint {
		return v, fmt.Errorf("column %s holds %s, which a Double would round; declare it as bigint or nvarchar",
			name, v.Brief())
	}
	if sink.IsNested(v) || isDeclared && dataType(e.declared.Columns[place].Type) == typeString {
		v = v.AsText()
	}
	// Text has at least as many bytes as characters, so short text needs no counting.
	if text := v.Text(); len(text) > maxTextLength && sink.UTF16Length(text) > maxTextLength {
		return v, fmt.Errorf("column %s has %d characters, and the limit of Power BI is %d",
			name, sink.UTF16Length(text), maxTextLength)
	}
	return v, nil
}
