package container

import "slices"

// A Heap is for container/heap, and holds items that know their order. The first is at index 0.
type Heap[T interface{ Before(T) bool }] []T

func (h Heap[T]) Len() int           { return len(h) }
func (h Heap[T]) Less(i, j int) bool { return h[i].Before(h[j]) }
func (h Heap[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *Heap[T]) Push(item any)     { *h = append(*h, item.(T)) }

// Pop returns nothing, which saves an allocation. Read the first item before heap.Pop.
func (h *Heap[T]) Pop() any {
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return nil
}
