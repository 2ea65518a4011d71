package value

import (
	"slices"
	"strings"
	"unicode"
)

// A Finder has the methods of a Value that find an item of an array or a record, for a caller who asks
// about the same ones many times. Those methods read all of the JSON each time, and a Finder reads it twice.
//
// It knows a value by its place in memory, so it works only between Begin and End, while the caller
// keeps that memory unchanged. Otherwise, or if it is nil, it just asks the value.
type Finder struct {
	depth  int
	recent []*directory // the latest first
}

// A directory lists the items of a raw array or record.
type directory struct {
	of       Value
	listed   bool
	length   int
	elements []Value          // the first maxListed
	fields   map[string]Value // by caseKey; nil if there are more than maxListed
}

const (
	// maxListed is the most items of one array or record that a Finder lists, which bounds its memory.
	maxListed = MaxItems

	maxDirectories   = 16
	leastListedBytes = 256 // less is read again as quickly
)

// Begin starts a stretch in which no value's memory changes. Stretches can nest.
func (f *Finder) Begin() {
	if f != nil {
		f.depth++
	}
}

// End ends the stretch of the latest Begin.
func (f *Finder) End() {
	if f == nil {
		return
	}
	f.depth--
	if f.depth == 0 {
		clear(f.recent)
		f.recent = f.recent[:0]
	}
}

// Len is [Value.Len].
func (f *Finder) Len(v Value) int {
	if d := f.directoryOf(v); d != nil {
		return d.length
	}
	return v.Len()
}

// Index is [Value.Index].
func (f *Finder) Index(v Value, i int64) Value {
	d := f.directoryOf(v)
	switch {
	case d == nil || i >= maxListed && i < int64(d.length):
		return v.Index(i)
	case i < 0 || i >= int64(len(d.elements)):
		return Value{}
	}
	return d.elements[i]
}

// Lookup is [Value.Lookup].
func (f *Finder) Lookup(v Value, name string) (field Value, found bool) {
	d := f.directoryOf(v)
	if d == nil || d.fields == nil {
		return v.Lookup(name)
	}
	field, found = d.fields[caseKey(name)]
	return field, found
}

// Field is [Value.Field].
func (f *Finder) Field(v Value, name string) Value {
	field, _ := f.Lookup(v, name)
	return field
}

// directoryOf returns nil for a value that is not worth listing, or has not been asked about before.
func (f *Finder) directoryOf(v Value) *directory {
	if f == nil || f.depth == 0 || v.Kind() < Record || !v.isRaw() || v.n < leastListedBytes {
		return nil
	}
	i := slices.IndexFunc(f.recent, func(d *directory) bool { return d.of.SharesMemory(v) })
	if i < 0 {
		kept := f.recent[:min(len(f.recent), maxDirectories-1)]
		f.recent = slices.Insert(kept, 0, &directory{of: v})
		return nil
	}
	d := f.recent[i]
	copy(f.recent[1:], f.recent[:i])
	f.recent[0] = d
	if !d.listed {
		d.list()
	}
	return d
}

func (d *directory) list() {
	d.listed = true
	d.length = d.of.Len()
	if d.of.Kind() == Array {
		d.elements = make([]Value, min(d.length, maxListed))
		cursor := d.of.Cursor()
		for i := range d.elements {
			d.elements[i], _ = cursor.Next()
		}
	} else if d.length <= maxListed {
		d.fields = make(map[string]Value, d.length)
		for name, field := range d.of.Fields() {
			d.fields[caseKey(name.Text())] = field
		}
	}
}

// caseKey is the same for two names exactly if [SameName] holds. [FoldName] keeps a few more apart, such as σ and ς.
func caseKey(name string) string {
	leastCase := func(c rune) rune {
		least := c
		for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}
	return strings.Map(leastCase, strings.TrimSpace(name))
}
