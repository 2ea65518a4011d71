package jobtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"sluice/shared/codec"
	"sluice/shared/filerun"
	"sluice/shared/value"
)

const (
	tolerance = 1e-8 // of a float, relative
	maxShown  = 10   // rows that differ
	// maxComparisons bounds the search for rows that are alike but not identical.
	maxComparisons = 20_000_000
)

// Check compares an output's JSON lines with the rows expected, in any order.
// Its error shows the difference.
func (e Expectation) Check(lines []byte) error {
	want, err := readRows(e.Rows, e.Ignore)
	if err != nil {
		return err
	}
	got, err := readRows(filerun.Memory("rows.json", lines), e.Ignore)
	if err != nil {
		return err
	}
	missing, extra := unmatched(want, got)
	if len(missing)+len(extra) == 0 {
		return nil
	}
	text := fmt.Sprintf("%s: expected %s and got %d; %d missing (-), %d unexpected (+)",
		e.Output, filerun.Count(int64(len(want)), "row"), len(got), len(missing), len(extra))
	return errors.New(text + "\n" + indent(describe(missing, extra)))
}

func readRows(file filerun.File, ignore []string) (rows []value.Value, err error) {
	err = file.Each(new(codec.Shape), func(slots []value.Value) {
		var pairs []value.Value
		for name, v := range slots[codec.WholeSlot].Clone().Fields() {
			if !slices.ContainsFunc(ignore, func(ignored string) bool { return value.SameName(ignored, name.Text()) }) {
				pairs = append(pairs, name, v)
			}
		}
		rows = append(rows, value.RecordOf(pairs))
	})
	return rows, err
}

// unmatched returns the rows of each list that have no partner in the other.
func unmatched(want, got []value.Value) (missing, extra []value.Value) {
	byKey := map[string][]int{}
	for i, row := range got {
		key := string(roughly(row).AppendKey(nil))
		byKey[key] = append(byKey[key], i)
	}
	taken := make([]bool, len(got))
	for _, row := range want {
		key := string(roughly(row).AppendKey(nil))
		candidates := byKey[key]
		if j := slices.IndexFunc(candidates, func(i int) bool { return same(row, got[i]) }); j >= 0 {
			taken[candidates[j]], candidates[j] = true, candidates[0]
			byKey[key] = candidates[1:]
		} else {
			missing = append(missing, row)
		}
	}
	for i, row := range got {
		if !taken[i] {
			extra = append(extra, row)
		}
	}
	if len(missing)*len(extra) <= maxComparisons {
		missing = slices.DeleteFunc(missing, func(row value.Value) bool {
			i := slices.IndexFunc(extra, func(other value.Value) bool { return same(row, other) })
			if i >= 0 {
				extra = slices.Delete(extra, i, i+1)
			}
			return i >= 0
		})
	}
	return missing, extra
}

// roughly returns a row that nearly always has the key of any that is the same.
func roughly(row value.Value) value.Value {
	pairs := slices.Clone(row.Items())
	for i := 1; i < len(pairs); i += 2 {
		if t, ok := instant(pairs[i]); ok {
			pairs[i] = value.Instant(t)
		} else if f := pairs[i]; f.Kind() == value.Float && f.Float() != math.Trunc(f.Float()) {
			pairs[i] = value.Double(float64(float32(f.Float())))
		}
	}
	return value.RecordOf(pairs)
}

// instant reads an ISO 8601 date and time.
func instant(v value.Value) (value.Time, bool) {
	text := v.Text()
	if len(text) < len("2006-01-02T15:04") || text[10] != 'T' {
		return 0, false
	}
	t, err := value.ParseTime(text)
	return t, err == nil
}

// same takes numbers and times by value. Names and other text must match exactly.
func same(a, b value.Value) bool {
	switch {
	case a.IsNumber() && b.IsNumber():
		equal, _ := value.Equal(a, b)
		rounds := func(v value.Value) bool { return strings.ContainsAny(v.String(), ".eE") }
		large := func(v value.Value) bool { return !rounds(v) && math.Abs(v.Float()) > 1<<53 }
		near := math.Abs(a.Float()-b.Float()) <= tolerance*max(math.Abs(a.Float()), math.Abs(b.Float()))
		return equal || near && (rounds(a) || rounds(b)) && !large(a) && !large(b)
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == value.Record:
		return len(differences(a, b, 1)) == 0
	case a.Kind() == value.Array:
		others := b.Cursor()
		for _, element := range a.Elements() {
			if other, ok := others.Next(); !ok || !same(element, other) {
				return false
			}
		}
		_, more := others.Next()
		return !more
	}
	if t, ok := instant(a); ok {
		other, ok := instant(b)
		return ok && t == other
	}
	equal, _ := value.Equal(a, b)
	return equal
}

func exactField(record value.Value, name string) (value.Value, bool) {
	for other, v := range record.Fields() {
		if other.Text() == name {
			return v, true
		}
	}
	return value.Value{}, false
}

// differences says how the fields of two records differ, up to a limit.
func differences(want, got value.Value, limit int) (found []func() string) {
	for name, v := range want.Fields() {
		if other, ok := exactField(got, name.Text()); !ok {
			found = append(found, func() string { return name.Text() + " is missing" })
		} else if !same(v, other) {
			found = append(found, func() string { return fmt.Sprintf("%s: expected %s, got %s", name.Text(), v.Brief(), other.Brief()) })
		}
		if len(found) >= limit {
			return found
		}
	}
	for name := range got.Fields() {
		if _, ok := exactField(want, name.Text()); !ok && len(found) < limit {
			found = append(found, func() string { return name.Text() + " is not expected" })
		}
	}
	return found
}

// describe shows each missing row beside the unexpected one that is most like it.
func describe(missing, extra []value.Value) string {
	const farthest, searched = 4, 1000 // fields that differ; rows
	var text strings.Builder
	shown := 0
	for ; len(missing) > 0 && shown < maxShown; missing, shown = missing[1:], shown+1 {
		fmt.Fprintf(&text, "- %s\n", missing[0])
		nearest, least := -1, farthest
		for i, row := range extra[:min(len(extra), searched)] {
			if n := len(differences(missing[0], row, least)); n < least {
				nearest, least = i, n
			}
		}
		if nearest >= 0 {
			fmt.Fprintf(&text, "+ %s\n", extra[nearest])
			for _, difference := range differences(missing[0], extra[nearest], farthest) {
				fmt.Fprintf(&text, "    %s\n", difference())
			}
			extra = slices.Delete(extra, nearest, nearest+1)
		}
	}
	for shown = 0; len(extra) > 0 && shown < maxShown; extra, shown = extra[1:], shown+1 {
		fmt.Fprintf(&text, "+ %s\n", extra[0])
	}
	if rest := len(missing) + len(extra); rest > 0 {
		fmt.Fprintf(&text, "and %d more\n", rest)
	}
	return text.String()
}
