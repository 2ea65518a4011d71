package jsonscan

import "sluice/shared/query/value"

// Rows holds rows of slots end to end, so that a row costs no allocation. When
// it grows, the rows handed out before stay valid in the old array.
type Rows struct {
	Width int // the number of slots in a row
	slots []value.Value
}

// Add returns a new row, all NULL.
func (r *Rows) Add() []value.Value {
	r.slots = append(r.slots, make([]value.Value, r.Width)...)
	end := len(r.slots)
	return r.slots[end-r.Width : end : end]
}

// Reset lets the memory of all the rows be reused.
func (r *Rows) Reset() { r.slots = r.slots[:0] }
