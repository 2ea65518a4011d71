package eventhouse

import (
	"bytes"
	"fmt"

	"sluice/shared/connect"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

const (
	requestBytes = 4_000_000
	// Kusto cuts a longer string, and stores NULL for a longer dynamic value.
	maxValueBytes = 1 << 20
)

// columns returns the columns that rows are checked against, or none if a row goes into one column whole.
// One that is not declared takes its values as they are.
func (c *Config) columns(selected sink.Selection) []sink.Column {
	if len(c.Columns) > 0 || selected.Star {
		return connect.DeclaredAs(c.Columns, sink.Type.Widest)
	}
	var columns []sink.Column
	for _, column := range selected.Columns {
		columns = append(columns, sink.Column{Name: column.Name, Type: sink.MustType("dynamic")})
	}
	return columns
}

// service returns the checks of a row.
func (c *Config) service(out connect.Output) sink.Service {
	service := sink.Service{
		Output: out.ID,
		Traits: sink.Traits{Delivery: sink.Cursor, MaxRows: 10_000, MaxBytes: requestBytes * 3 / 4},
		Encode: encodeWhole,
	}
	if columns := c.columns(out.Selected); len(columns) > 0 {
		encoder := columnEncoder{table: sink.NewTable(c.Table, columns), selected: out.Selected}
		service.Fault = encoder.table.Admit(out.Selected)
		service.Encode = encoder.encode
		service.Traits.ByColumn = true
	}
	return service
}

// encodeWhole takes a row that becomes one dynamic value.
func encodeWhole(row *sink.Row, item *sink.Item) error {
	item.Data = quoteLongIntegers(bytes.Clone(row.Data))
	return checkRowSize(item.Data, maxValueBytes)
}

type columnEncoder struct {
	table    *sink.Table
	selected sink.Selection
}

func (e columnEncoder) encode(row *sink.Row, item *sink.Item) error {
	fields, err := e.table.Fields(e.selected, row)
	if err != nil {
		return err
	}
	object := sink.AppendObject(make([]byte, 0, len(row.Data)+16), fields)
	item.Data = quoteLongIntegers(object)
	if err := checkRowSize(item.Data, requestBytes); err != nil {
		return err
	}
	if len(item.Data) <= maxValueBytes {
		return nil // so no column can be too large
	}
	for _, field := range fields {
		if size := storedSize(field.Value); size > maxValueBytes {
			return fmt.Errorf("column %s has %d bytes, and the limit of Kusto is %d", field.Name, size, maxValueBytes)
		}
	}
	return nil
}

// storedSize returns the bytes of a string, or of any other value's JSON as it is sent.
func storedSize(v value.Value) int {
	if v.Kind() == value.String {
		return len(v.Text())
	}
	return len(quoteLongIntegers(v.AppendJSON(nil)))
}

// quoteLongIntegers makes text of each integer past 64 bits, which Kusto would turn into a real.
func quoteLongIntegers(json []byte) []byte {
	json, _ = sink.QuoteIntegers(json, 0, func(v value.Value) bool { return v.Kind() != value.Bigint })
	return json
}

// checkRowSize fails unless a row and its id fit in room.
func checkRowSize(row []byte, room int) error {
	if limit := room - sink.RowIDBytes; len(row) > limit {
		return fmt.Errorf("the row has %d bytes, and the limit of Kusto is %d", len(row), limit)
	}
	return nil
}
