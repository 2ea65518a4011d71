package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"sluice/shared/app"
	"sluice/shared/connect"
	"sluice/shared/format"
	"sluice/shared/query/value"
	"sluice/shared/workbench/table"
)

const maxCell = 28

func printJob(ctx context.Context, out io.Writer, j *app.Job, sent int) error {
	letters, err := j.Letters().IDs(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "== %s: %d events sent, %d dead letters\n\n", j.Name, sent, len(letters))
	for _, output := range j.Outputs {
		var rows []value.Value
		err := j.Rows(ctx, output.Name, func(data []byte) error {
			row, err := format.Parse(data)
			rows = append(rows, row)
			return err
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s/%s (%s): %d rows", j.Name, output.Name, output.Config.Type, len(rows))
		if grouper, ok := output.Config.Sink.(connect.Grouper); ok {
			fmt.Fprintf(out, ", by %s", grouper.GroupColumn())
			rows = countBy(rows, grouper.GroupColumn())
		}
		fmt.Fprintln(out)
		if err := table.Write(out, rows, maxCell); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	return printCaptures(ctx, out, j)
}

func printCaptures(ctx context.Context, out io.Writer, j *app.Job) error {
	for _, in := range j.Inputs {
		if capture := in.Config.Capture; capture != nil {
			container, err := j.Services().Container(capture.Connection, capture.Container)
			if err != nil {
				return err
			}
			files, err := container.List(ctx, "")
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "%s/%s (capture): %d Avro files\n\n", j.Name, in.Name, len(files))
		}
	}
	return nil
}

// countBy returns a row for each value of a column, the commonest first.
func countBy(rows []value.Value, column string) []value.Value {
	counts := map[string]int64{}
	for _, row := range rows {
		counts[string(row.Field(column).AppendText(nil))]++
	}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	keys := slices.SortedFunc(maps.Keys(counts), largestFirst)
	totals := make([]value.Value, len(keys))
	for i, key := range keys {
		pairs := []value.Value{value.Text(column), value.Text(key), value.Text("rows"), value.Int(counts[key])}
		totals[i] = value.RecordOf(pairs)
	}
	return totals
}
