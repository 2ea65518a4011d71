package container

import (
	"slices"

	"github.com/gammazero/deque"
)

// SortDeque sorts a deque, and keeps equal items in their order.
func SortDeque[T any](d *deque.Deque[T], compare func(a, b T) int) {
	for i, item := range slices.SortedStableFunc(d.Iter(), compare) {
		d.Set(i, item)
	}
}
