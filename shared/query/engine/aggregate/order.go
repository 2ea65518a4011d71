package aggregate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// Sortable reads a string as the number or the date that it spells, if any.
func Sortable(v value.Value) (value.Value, error) {
	switch v.Kind() {
	case value.Record, value.Array:
		return v, fmt.Errorf("the %s %s has no order", v.Kind(), v.Brief())
	case value.Bigint, value.Float:
		return Number(v)
	case value.String:
		if typed, ok := Spelt(v); ok {
			return typed, nil
		}
		if strings.ContainsAny(v.Text(), ":/") { // a date in another spelling, perhaps
			if t, err := v.To(value.Datetime); err == nil {
				return t, nil
			}
		}
	}
	return v, nil
}

// Spelt returns the number or the ISO 8601 date that a string spells. Most strings
// are neither, and a failed parse is slow, so it looks at their form first.
func Spelt(v value.Value) (value.Value, bool) {
	const date = len("2006-01-02")
	text := v.Text()
	if len(text) >= date && text[4] == '-' && text[7] == '-' && (len(text) == date || text[date] == 'T' || text[date] == ' ') {
		t, err := value.ParseTime(text)
		return value.Instant(t), err == nil
	}
	for _, c := range []byte(text) {
		if (c < '0' || c > '9') && c != '+' && c != '-' && c != '.' && c != 'e' && c != 'E' && c != ' ' {
			return v, false
		}
	}
	if text == "" || strings.Count(text, ".") > 1 || strings.Count(text, "-") > 2 {
		return v, false
	}
	n, err := v.ToNumber()
	return n, err == nil
}

func prepareExtreme(args []value.Value) error {
	v, err := Sortable(args[0])
	if v.Kind() == value.String {
		return fmt.Errorf("%s is not a number or a date; to compare text, CAST it to nvarchar(max)", v.Brief())
	}
	args[0] = v
	return err
}

// prepareRanked packs the value and its sort keys into the first argument.
func prepareRanked(args []value.Value) error {
	if args[0].IsNull() {
		return nil
	}
	row := slices.Clone(args)
	for i := 1; i < len(row); i++ {
		var err error
		row[i], err = Sortable(row[i])
		if err != nil {
			return err
		}
	}
	args[0] = value.ArrayOf(row)
	return nil
}

// Order is a total order of sortable values: NULL, numbers, text, dates.
func Order(a, b value.Value) int {
	class := func(v value.Value) value.Kind {
		if v.Kind() == value.Bit || v.Kind() == value.Bigint {
			return value.Float
		}
		return v.Kind()
	}
	if class(a) != class(b) {
		return cmp.Compare(class(a), class(b))
	}
	order, _ := value.Compare(a, b) // values of one class always compare
	return order
}

// valueOrder breaks ties, such as 1 and 1.0, so that which came first does not matter.
func valueOrder(descending bool) func(a, b value.Value) int {
	return func(a, b value.Value) int {
		if descending {
			a, b = b, a
		}
		switch order := Order(a, b); {
		case order != 0:
			return order
		case a.Kind() == value.Float && b.Kind() == value.Float:
			return cmp.Compare(math.Copysign(1, a.Float()), math.Copysign(1, b.Float()))
		case a.Kind() == value.String:
			return cmp.Compare(len(a.Text()), len(b.Text()))
		}
		return cmp.Compare(a.Kind(), b.Kind())
	}
}

func rowOrder(descending []bool) func(a, b value.Value) int {
	return func(a, b value.Value) int {
		for i, reversed := range descending {
			if order := Order(a.Index(int64(i+1)), b.Index(int64(i+1))); order != 0 && reversed {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	}
}

// An extreme serves MIN, MAX and TopOne. A total keeps the parts that could yet
// be the best, in the order in which they would be.
type extreme struct {
	best       value.Value
	contenders *[]value.Value // after the best
}

func (e *extreme) add(f *function, args []value.Value) {
	if e.best.IsNull() || f.compare(args[0], e.best) < 0 {
		e.best = args[0].Clone()
	}
}

func (e *extreme) enter(f *function, part *extreme) {
	if part.best.IsNull() {
		return
	}
	if e.best.IsNull() || f.compare(part.best, e.best) < 0 {
		e.best = part.best
		if e.contenders != nil {
			*e.contenders = slices.Delete(*e.contenders, 0, len(*e.contenders))
		}
		return
	}
	if e.contenders == nil {
		e.contenders = new([]value.Value)
	}
	kept := *e.contenders
	for len(kept) > 0 && f.compare(part.best, kept[len(kept)-1]) < 0 {
		kept = kept[:len(kept)-1]
	}
	*e.contenders = append(kept, part.best)
}

func (e *extreme) leave(f *function, part *extreme) {
	if part.best.IsNull() || f.compare(part.best, e.best) != 0 {
		return
	}
	e.best = (value.Value{})
	if e.contenders != nil && len(*e.contenders) > 0 {
		e.best, *e.contenders = (*e.contenders)[0], (*e.contenders)[1:]
	}
}

func (e *extreme) result(f *function) (value.Value, error) {
	if f.Function == "TopOne" {
		return e.best.Index(0), nil
	}
	return e.best, nil
}

func (e *extreme) encode(dst []byte) []byte { return e.best.Encode(dst) }

func (e *extreme) merge(f *function, r *wire.Reader) {
	if v := value.Read(r); !v.IsNull() {
		e.add(f, []value.Value{v})
	}
}

// A ranking serves CollectTop and the percentiles. A part is a list, sorted
// when it is read. A total is a tree that counts.
type ranking struct {
	items []value.Value
	total *rankedTotal
}

type rankedTotal struct {
	*btree.BTreeG[rankedItem]
	entered, left int64
}

// A rankedItem has a serial number, so that equal items are distinct and in time order.
type rankedItem struct {
	value  value.Value
	serial int64
}

// settle sorts a part, and drops what can never be among the top.
func (r *ranking) settle(f *function) {
	if f.Function != "CollectTop" {
		slices.SortFunc(r.items, f.compare)
		return
	}
	slices.SortStableFunc(r.items, f.compare)
	r.items = slices.Delete(r.items, min(len(r.items), int(f.Constants[0].Int())), len(r.items))
}

func (r *ranking) add(f *function, args []value.Value) {
	r.items = append(r.items, args[0].Clone())
	if f.Function == "CollectTop" && len(r.items) > 2*int(f.Constants[0].Int()) {
		r.settle(f)
	}
}

func (r *ranking) enter(f *function, part *ranking) {
	if r.total == nil {
		less := func(a, b rankedItem) bool {
			order := f.compare(a.value, b.value)
			return order < 0 || order == 0 && a.serial < b.serial
		}
		r.total = &rankedTotal{BTreeG: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
	}
	part.settle(f)
	for _, v := range part.items {
		r.total.Set(rankedItem{v, r.total.entered})
		r.total.entered++
	}
}

func (r *ranking) leave(_ *function, part *ranking) {
	for _, v := range part.items {
		r.total.Delete(rankedItem{v, r.total.left})
		r.total.left++
	}
}

func (r *ranking) at(i int) value.Value {
	if r.total == nil {
		return r.items[i]
	}
	item, _ := r.total.GetAt(i)
	return item.value
}

func (r *ranking) result(f *function) (value.Value, error) {
	r.settle(f)
	n, p := len(r.items), f.Constants[0].Float()
	if r.total != nil {
		n = r.total.Len()
	}
	switch {
	case f.Function == "CollectTop":
		top := make([]value.Value, min(n, int(p)))
		for i := range top {
			top[i] = value.RecordOf([]value.Value{value.Text("rank"), value.Int(int64(i + 1)), value.Text("value"), r.at(i).Index(0)})
		}
		return value.ArrayOf(top), nil
	case n == 0:
		return value.Value{}, nil
	case f.Function == "PERCENTILE_DISC":
		// The product can round up past a whole number, as 0.07 * 100 does.
		rank := int(p * float64(n))
		if float64(rank)/float64(n) < p {
			rank++
		}
		return r.at(max(rank, 1) - 1), nil
	}
	below, fraction := math.Modf(p * float64(n-1))
	low, high := r.at(int(below)).Float(), r.at(min(int(below)+1, n-1)).Float()
	if math.IsInf(high-low, 0) {
		return finite(low*(1-fraction) + high*fraction)
	}
	return finite(low + float64(fraction*(high-low)))
}

func (r *ranking) encode(dst []byte) []byte { return value.ArrayOf(r.items).Encode(dst) }

func (r *ranking) merge(_ *function, from *wire.Reader) {
	r.items = append(r.items, value.Read(from).Clone().Items()...)
}
