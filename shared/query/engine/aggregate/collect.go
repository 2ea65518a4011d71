package aggregate

import (
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// Collect gives the values in an array.
func Collect(call Call) *Function { return &Function{Call: call, states: statesOf((*list).result)} }

// A list holds the arguments of each row.
type list struct{ items []value.Value }

func (l *list) add(_ *Function, args []value.Value) {
	for _, v := range args {
		l.items = append(l.items, v.Clone())
	}
}

func (l *list) enter(_ *Function, part *list) { l.items = append(l.items, part.items...) }

func (l *list) leave(_ *Function, part *list) {
	clear(l.items[:len(part.items)])
	l.items = l.items[len(part.items):]
}

func (l *list) result(*Function) (value.Value, error) { return value.ArrayOf(l.items), nil }

func (l *list) encode(dst []byte) []byte { return value.ArrayOf(l.items).Encode(dst) }

func (l *list) merge(f *Function, r *wire.Reader) { l.add(f, value.Read(r).Items()) }
