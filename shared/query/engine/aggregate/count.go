package aggregate

import (
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// Count is COUNT, of rows, of values or of different values.
func Count(call Call) *Function {
	if call.Distinct {
		return &Function{Call: call, states: statesOf((*distinct).result)}
	}
	counts := statesOf((*count).result)
	return &Function{Call: call, states: counts, counts: counts}
}

type count int64

func (c *count) add(*Function, []value.Value)          { *c++ }
func (c *count) enter(_ *Function, part *count)        { *c += *part }
func (c *count) leave(_ *Function, part *count)        { *c -= *part }
func (c *count) result(*Function) (value.Value, error) { return value.Int(int64(*c)), nil }
func (c *count) encode(dst []byte) []byte              { return wire.AppendInt(dst, *c) }
func (c *count) merge(_ *Function, r *wire.Reader)     { *c += count(r.Int()) }

// A distinct holds the keys of its values. In a total, each counts the parts that have it.
type distinct struct {
	keys     map[string]int32
	keyBytes int // in a part; a total shares its keys with its parts
}

func (d *distinct) include(key []byte) {
	if _, known := d.keys[string(key)]; known {
		return
	}
	if d.keys == nil {
		d.keys = map[string]int32{}
	}
	d.keys[string(key)] = 1
	d.keyBytes += len(key)
}

func (d *distinct) add(f *Function, args []value.Value) {
	f.scratch = args[0].AppendKey(f.scratch[:0])
	d.include(f.scratch)
}

func (d *distinct) enter(_ *Function, part *distinct) {
	if d.keys == nil {
		d.keys = map[string]int32{}
	}
	for key := range part.keys {
		d.keys[key]++
	}
}

func (d *distinct) leave(_ *Function, part *distinct) {
	for key := range part.keys {
		d.keys[key]--
		if d.keys[key] == 0 {
			delete(d.keys, key)
		}
	}
}

func (d *distinct) result(*Function) (value.Value, error) { return value.Int(int64(len(d.keys))), nil }

func (d *distinct) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(d.keys))
	for key := range d.keys {
		dst = wire.AppendBytes(dst, key)
	}
	return dst
}

func (d *distinct) merge(_ *Function, r *wire.Reader) {
	for range r.Count() {
		d.include(r.Bytes())
	}
}
