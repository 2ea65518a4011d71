package files

import (
	"context"

	"sluice/shared/format/table"
	"sluice/shared/runtime/sink"
)

// groupByFolder returns the batch's rows by the folder of their file. It reports
// the rows that it rejects to the batch.
func (s *Sink) groupByFolder(ctx context.Context, batch *sink.Batch) (map[string]*table.Sheet, error) {
	if err := s.checkSelection(); err != nil {
		return nil, err
	}
	sheets := map[string]*table.Sheet{}
	var rejections []sink.Rejection
	for i := range batch.Rows {
		if err := s.addRow(sheets, &batch.Rows[i]); err != nil {
			rejections = append(rejections, sink.Rejection{Index: i, Reason: err.Error()})
		}
	}
	return sheets, batch.Report(ctx, rejections)
}

// addRow adds a row to the sheet of its folder. An error rejects the row.
func (s *Sink) addRow(sheets map[string]*table.Sheet, row *sink.Row) error {
	folder, err := s.folderOf(row)
	if err != nil {
		return err
	}
	data := row.Data
	if s.declared != nil {
		data, err = s.declared.Reshape(row)
		if err != nil {
			return err
		}
	}
	sheet := sheets[folder]
	if sheet == nil {
		sheet = s.newSheet()
	}
	if s.writer.HasColumns {
		if err := sheet.Fit(data); err != nil {
			return err
		}
	}
	sheet.Add(data)
	sheets[folder] = sheet // only now, so that a folder whose rows are all rejected gets no file
	return nil
}

func (s *Sink) folderOf(row *sink.Row) (string, error) {
	var values []string
	for _, field := range s.config.Path.Fields {
		text, err := sink.KeyText(field, row.Record().Field(field))
		if err != nil {
			return "", err
		}
		values = append(values, text)
	}
	return s.config.Path.Fill(row.Time.Std(), values...)
}

func (s *Sink) newSheet() *table.Sheet {
	var columns []table.Column
	for _, declared := range s.config.Columns {
		columns = append(columns, table.Column{Name: declared.Name, Kind: kindOf(declared.Type)})
	}
	return table.NewSheet(columns)
}

// kindOf returns the kind of column that holds a declared type in a file.
func kindOf(t sink.Type) table.Kind {
	switch t.Class {
	case sink.Bit:
		return table.Boolean
	case sink.Integer:
		return table.Long
	case sink.Float:
		return table.Double
	case sink.Datetime:
		// A timestamp would lose the offset, or give a date a time of day.
		if !t.Offset && t.Name != "date" {
			return table.Timestamp
		}
	}
	return table.String
}
