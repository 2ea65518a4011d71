package engine

import (
	"hash/maphash"

	"sluice/shared/query/value"
)

// A keyed holds the state of keys that come and go. A key costs it 16 bytes,
// where a Go map takes over 50, and it shrinks when keys leave.
type keyed[T any] struct {
	buckets []*slot[T]
	size    int
}

// A slot is the state of one key. It stays where it is until it is removed.
type slot[T any] struct {
	key   string
	next  *slot[T] // in its bucket
	state T
}

// borrowed returns the bytes of b as a string, for as long as they do not change.
func borrowed(b []byte) string { return value.TextBytes(b).Text() }

// link returns the pointer to a key's slot, or else the nil that ends its bucket.
func (k *keyed[T]) link(key string) **slot[T] {
	link := &k.buckets[maphash.String(hashSeed, key)&uint64(len(k.buckets)-1)]
	for *link != nil && (*link).key != key {
		link = &(*link).next
	}
	return link
}

func (k *keyed[T]) find(key []byte) *slot[T] {
	if k.size == 0 {
		return nil
	}
	return *k.link(borrowed(key))
}

func (k *keyed[T]) add(key []byte) (s *slot[T], isNew bool) {
	if k.size >= len(k.buckets) {
		k.resize(max(fewestBuckets, 2*len(k.buckets)))
	}
	link := k.link(borrowed(key))
	isNew = *link == nil
	if isNew {
		*link = &slot[T]{key: string(key)}
		k.size++
	}
	return *link, isNew
}

const fewestBuckets = 256

func (k *keyed[T]) remove(s *slot[T]) {
	*k.link(s.key), s.next = s.next, nil
	k.size--
	if len(k.buckets) > fewestBuckets && k.size < len(k.buckets)/8 {
		k.resize(len(k.buckets) / 2)
	}
}

func (k *keyed[T]) resize(buckets int) {
	old := k.buckets
	k.buckets = make([]*slot[T], buckets)
	for _, s := range old {
		for s != nil {
			head, next := &k.buckets[maphash.String(hashSeed, s.key)&uint64(buckets-1)], s.next
			s.next, *head = *head, s
			s = next
		}
	}
}

// all yields the slots in no fixed order.
func (k *keyed[T]) all(yield func(*slot[T]) bool) {
	for _, s := range k.buckets {
		for ; s != nil; s = s.next {
			if !yield(s) {
				return
			}
		}
	}
}
