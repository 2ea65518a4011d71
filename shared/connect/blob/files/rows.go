package files

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/shared/format/table"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// raceTries bounds how often one Write can lose the race for the next version of a schema or a table.
const raceTries = 100

// preparedRows are a batch's rows as files will hold them, by their index in the batch.
type preparedRows struct {
	data    [][]byte // nil for a rejected row
	folders []string
	reasons map[int]string // of the rejections
}

func (p *preparedRows) reject(index int, reason string) {
	p.data[index] = nil
	p.reasons[index] = reason
}

func (p *preparedRows) rejections() (rejections []sink.Rejection) {
	for _, index := range slices.Sorted(maps.Keys(p.reasons)) {
		rejections = append(rejections, sink.Rejection{Index: index, Reason: p.reasons[index]})
	}
	return rejections
}

// byFolder leaves out a folder whose rows are all rejected, so that it gets no file.
func (p *preparedRows) byFolder() map[string][][]byte {
	rows := map[string][][]byte{}
	for i, data := range p.data {
		if data != nil {
			rows[p.folders[i]] = append(rows[p.folders[i]], data)
		}
	}
	return rows
}

// prepare finds each row's folder, and holds the row against the declared columns.
func (s *Sink) prepare(batch *sink.Batch) *preparedRows {
	rows := &preparedRows{
		data:    make([][]byte, len(batch.Rows)),
		folders: make([]string, len(batch.Rows)),
		reasons: map[int]string{},
	}
	folder := ""
	for i := range batch.Rows {
		row := &batch.Rows[i]
		next, err := s.folderOf(row)
		if err != nil {
			rows.reject(i, err.Error())
			continue
		}
		if next != folder {
			folder = next // so that a run of rows shares one string
		}
		rows.folders[i] = folder
		rows.data[i], err = s.reshape(row)
		if err != nil {
			rows.reject(i, err.Error()+"; see `columns` in job.yaml")
		}
	}
	return rows
}

func (s *Sink) folderOf(row *sink.Row) (string, error) {
	var values []string
	for _, field := range s.config.Path.Fields {
		text, err := sink.KeyText(field, row.Field(field))
		if err != nil {
			return "", err
		}
		values = append(values, text)
	}
	return s.config.Path.Fill(row.Time.Std(), values...)
}

func (s *Sink) reshape(row *sink.Row) ([]byte, error) {
	if s.declared == nil {
		return row.Data, nil
	}
	fields, err := s.declared.Fields(sink.Selection{IgnoreExtra: s.config.Selected.IgnoreExtra}, row)
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, len(row.Data)+16)
	if s.writer.Columns == nil {
		return sink.AppendObject(data, fields), nil
	}
	data = append(data, value.TypedRow)
	for _, field := range fields {
		data = value.Text(field.Name).AppendToRow(data)
		data = field.Value.AppendToRow(data)
	}
	return data, nil
}

// A draft is a private copy of the newest version of an output's schema.
type draft struct {
	schema *table.Column
	rules  table.Rules
	// retype lets `columns` change a stored type.
	retype bool
	// advice says what to do about a value that its column cannot hold.
	advice string
	// save stores the schema as the next version, or returns store.ErrExists.
	save func(context.Context) error
}

// settle makes the stored schema hold the rows, and rejects those that it cannot hold.
//
// The schema is stored before any row is rejected or written. A verdict from a
// schema that then lost the race could make one row both a dead letter and a row of the lake.
func (s *Sink) settle(
	ctx context.Context, rows *preparedRows, newest func(context.Context) (*draft, error),
) (*table.Column, error) {
	for range raceTries {
		d, err := newest(ctx)
		if err != nil {
			return nil, classify(err)
		}
		fitter := s.newFitter(d)
		misfits := fitter.FitAll(rows.data)
		if fitter.Changed() {
			err = d.save(ctx)
		}
		if errors.Is(err, store.ErrExists) {
			continue
		}
		if err != nil {
			return nil, classify(err)
		}
		for i, misfit := range misfits {
			rows.reject(i, misfit.Error()+"; "+d.advice)
		}
		return d.schema, nil
	}
	return nil, fmt.Errorf("the schema is too busy: other writers changed it %d times in a row", raceTries)
}

// newFitter starts the schema with `columns`, or else with the types that the query knows.
func (s *Sink) newFitter(d *draft) *table.Fitter {
	selected := s.config.Selected
	rules := d.rules
	rules.KnownKind = func(name string) table.Kind { return table.KindFor(selected.Kind(name)) }
	fitter := table.NewFitter(d.schema, rules)
	switch {
	case s.declared != nil:
		fitter.Declare(declaredColumns(s.config.Columns, rules.OnlyText), d.retype)
	case !selected.Star: // only the rows show where the columns of a * stand
		fitter.Expect(selected.Names())
	}
	return fitter
}

func declaredColumns(declared []sink.Column, onlyText bool) []table.Column {
	columns := make([]table.Column, len(declared))
	for i, c := range declared {
		columns[i] = table.Column{Name: c.Name, Kind: table.String}
		if !onlyText {
			columns[i].Kind = kindOf(c.Type)
		}
		if columns[i].Kind == table.Decimal {
			columns[i].Precision = c.Precision
			columns[i].Scale = c.Scale
		}
	}
	return columns
}

// kindOf returns the kind of column that holds a declared type in a file.
func kindOf(t sink.Type) table.Kind {
	switch {
	case t.Class == sink.Bit:
		return table.Boolean
	case t.Name == "tinyint" || t.Name == "smallint": // a byte has a sign, and a tinyint has none
		return table.Short
	case t.Name == "int":
		return table.Integer
	case t.Class == sink.Integer:
		return table.Long
	case t.Name == "real":
		return table.Float
	case t.Class == sink.Float:
		return table.Double
	case t.Class == sink.Decimal && 0 < t.Precision && t.Precision <= table.MaxPrecision:
		return table.Decimal
	case t.Name == "date":
		return table.Date
	case t.Class == sink.Datetime && !t.Offset: // a timestamp would lose the offset
		return table.Timestamp
	}
	return table.String
}
