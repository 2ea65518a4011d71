package value

import "unsafe"

// Width is the bytes that a Value takes, apart from its text or its items.
const Width = int(unsafe.Sizeof(Value{}))

// HeapBytes returns the bytes of v's text or items, which a Clone of it holds.
func (v Value) HeapBytes() int {
	switch {
	case v.data == nil:
		return 0
	case v.holdsText():
		return int(v.n)
	}
	return HeapBytesOf(v.values())
}

// HeapBytesOf estimates the memory of a list of like values, from the first and the last.
func HeapBytesOf(values []Value) int {
	if len(values) == 0 {
		return 0
	}
	const short = 32 // a record's fields are not alike, so a short list is measured whole
	size := cap(values) * Width
	if len(values) > short {
		typical := (values[0].HeapBytes() + values[len(values)-1].HeapBytes()) / 2
		return size + len(values)*typical
	}
	for _, v := range values {
		size += v.HeapBytes()
	}
	return size
}
