package aggregate

import (
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A distinct holds the keys of its values. In a total, each counts the parts that have it.
type distinct struct{ keys map[string]int32 }

func (d *distinct) has(key []byte) {
	if _, known := d.keys[string(key)]; known {
		return
	}
	if d.keys == nil {
		d.keys = map[string]int32{}
	}
	d.keys[string(key)] = 1
}

func (d *distinct) add(f *function, args []value.Value) {
	f.scratch = args[0].AppendKey(f.scratch[:0])
	d.has(f.scratch)
}

func (d *distinct) enter(_ *function, part *distinct) {
	if d.keys == nil {
		d.keys = map[string]int32{}
	}
	for key := range part.keys {
		d.keys[key]++
	}
}

func (d *distinct) leave(_ *function, part *distinct) {
	for key := range part.keys {
		d.keys[key]--
		if d.keys[key] == 0 {
			delete(d.keys, key)
		}
	}
}

func (d *distinct) result(*function) (value.Value, error) { return value.Int(int64(len(d.keys))), nil }

func (d *distinct) encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(d.keys))
	for key := range d.keys {
		dst = wire.AppendBytes(dst, key)
	}
	return dst
}

func (d *distinct) merge(_ *function, r *wire.Reader) {
	for range r.Count() {
		d.has(r.Bytes())
	}
}

// A list holds the arguments of each row.
type list struct{ items []value.Value }

func (l *list) add(_ *function, args []value.Value) {
	for _, v := range args {
		l.items = append(l.items, v.Clone())
	}
}

func (l *list) enter(_ *function, part *list) { l.items = append(l.items, part.items...) }

func (l *list) leave(_ *function, part *list) {
	clear(l.items[:len(part.items)])
	l.items = l.items[len(part.items):]
}

func (l *list) result(*function) (value.Value, error) { return value.ArrayOf(l.items), nil }

func (l *list) encode(dst []byte) []byte { return value.ArrayOf(l.items).Encode(dst) }

func (l *list) merge(f *function, r *wire.Reader) { l.add(f, value.Read(r).Items()) }
