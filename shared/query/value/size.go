package value

import "unsafe"

// Width is the bytes that a Value takes, apart from its text or its items.
const Width = int(unsafe.Sizeof(Value{}))

// Size returns about how many bytes of text and items v refers to.
func (v Value) Size() int {
	if v.holdsText() {
		return int(v.n)
	}
	size := 0
	for _, item := range v.Items() {
		size += Width + item.Size()
	}
	return size
}

// EstimateSize returns about how much memory a list of like values takes. It looks at only two of a long list.
func EstimateSize(values []Value) int {
	const short = 32
	size := cap(values) * Width
	if len(values) > short {
		typical := (values[0].Size() + values[len(values)-1].Size()) / 2
		return size + len(values)*typical
	}
	for _, v := range values {
		size += v.Size()
	}
	return size
}
