// Package keygroup spreads the keys of a stateful step over a fixed number of groups.
//
// A shard holds the state of a [Range] of groups. Stored state is sorted into shards
// by [Of], so that function must never change.
package keygroup

import (
	"fmt"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// Count is the number of key groups.
const Count = 1 << 16

// A Group is the number of a key group.
type Group uint16

// Of returns the group of a key.
func Of(key []byte) Group { return Group(xxhash.Sum64(key) >> 48) }

// partitionWidth is how many groups each partition has.
const partitionWidth = 64

// OfPartition returns the groups of a hub's partition. They start at the partition's number
// with its bits in reverse, so each half of a range gets every second partition.
func OfPartition(partition int) Range {
	from := int(bits.Reverse16(uint16(partition))) / partitionWidth * partitionWidth
	return Range{From: from, To: from + partitionWidth}
}

// InPartition returns the group of a key among those of a partition.
func InPartition(partition int, key []byte) Group {
	return Group(OfPartition(partition).From) + Of(key)%partitionWidth
}

// A Range is the groups from From up to, but not including, To. Its zero is empty.
type Range struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// All holds every group.
var All = Range{To: Count}

// Has reports whether a group is in the range.
func (r Range) Has(g Group) bool { return r.From <= int(g) && int(g) < r.To }

// HasKey reports whether a key's group is in the range.
func (r Range) HasKey(key []byte) bool { return r == All || r.Has(Of(key)) }

// Len is the number of groups.
func (r Range) Len() int { return r.To - r.From }

// Shared is the number of groups that both ranges hold.
func (r Range) Shared(other Range) int { return max(0, min(r.To, other.To)-max(r.From, other.From)) }

// Overlaps reports whether the ranges share a group.
func (r Range) Overlaps(other Range) bool { return r.Shared(other) > 0 }

// Covers reports whether r has every group of another range.
func (r Range) Covers(other Range) bool { return r.From <= other.From && other.To <= r.To }

// Halves returns the two halves of a range of at least two groups.
func (r Range) Halves() (lower, upper Range) {
	middle := r.From + r.Len()/2
	return Range{From: r.From, To: middle}, Range{From: middle, To: r.To}
}

// String names the first group and the last.
func (r Range) String() string { return fmt.Sprintf("%04x-%04x", r.From, r.To-1) }
