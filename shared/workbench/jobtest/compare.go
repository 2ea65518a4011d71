package jobtest

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
	"sluice/shared/workbench/filerun"
	"sluice/shared/workbench/rowdiff"
)

const (
	tolerance = 1e-8 // of a float, relative
	maxShown  = 10   // rows that differ, of each side
)

// Check compares an output's JSON lines with the rows expected, in any order.
// Its error shows the difference.
func (e Expectation) Check(lines []byte) error {
	want, err := readRows(e.Rows)
	if err != nil {
		return err
	}
	got, err := readRows(filerun.Memory("rows.json", lines))
	if err != nil {
		return err
	}
	options := rowdiff.Options{Ignore: e.Ignore, Tolerance: tolerance, ExactNames: true}
	var missing, extra []value.Value
	for _, d := range rowdiff.Compare(want, got, options) {
		if d.B.IsNull() {
			missing = append(missing, d.A)
		} else {
			extra = append(extra, d.B)
		}
	}
	if missing == nil && extra == nil {
		return nil
	}
	return fmt.Errorf("%s: expected %s and got %d; %d missing (-), %d unexpected (+)\n%s", e.Output,
		filerun.Count(int64(len(want)), "row"), len(got), len(missing), len(extra),
		indent(describe(missing, extra, options)))
}

func readRows(file filerun.File) (rows []value.Value, err error) {
	err = file.Each(new(shape.Shape), func(slots []value.Value) { rows = append(rows, slots[shape.WholeSlot].Clone()) })
	return rows, err
}

// describe shows each missing row beside the unexpected one that is most like it.
func describe(missing, extra []value.Value, options rowdiff.Options) string {
	const farthest, searched = 4, 1000 // columns that differ; rows
	var text strings.Builder
	for shown := 0; len(missing) > 0 && shown < maxShown; missing, shown = missing[1:], shown+1 {
		want := missing[0]
		fmt.Fprintf(&text, "- %s\n", want)
		nearest, least := -1, farthest
		for i, row := range extra[:min(len(extra), searched)] {
			if n := len(options.Differing(want, row)); n < least {
				nearest, least = i, n
			}
		}
		if nearest < 0 {
			continue
		}
		got := extra[nearest]
		fmt.Fprintf(&text, "+ %s\n", got)
		for _, column := range options.Differing(want, got) {
			expected, actual := want.Field(column).Brief(), got.Field(column).Brief()
			fmt.Fprintf(&text, "    %s: expected %s, got %s\n", column, expected, actual)
		}
		if least == 0 {
			text.WriteString("    a column is missing, or its name has another letter case\n")
		}
		extra = slices.Delete(extra, nearest, nearest+1)
	}
	for shown := 0; len(extra) > 0 && shown < maxShown; extra, shown = extra[1:], shown+1 {
		fmt.Fprintf(&text, "+ %s\n", extra[0])
	}
	if rest := len(missing) + len(extra); rest > 0 {
		fmt.Fprintf(&text, "and %d more\n", rest)
	}
	return text.String()
}
