package hub

import (
	"encoding/binary"
	"math/bits"
)

// PartitionOf returns the index of the partition, of so many, to which Event Hubs sends a key.
func PartitionOf(key string, partitions int) int {
	index := int(keyHash(key)) % partitions
	return max(index, -index)
}

// keyHash is Event Hubs' hash: the two halves of Bob Jenkins' lookup3, folded into 16 bits.
func keyHash(key string) int16 {
	const blockBytes = 12
	start := 0xdeadbeef + uint32(len(key))
	s := hashState{start, start, start}

	rest := []byte(key)
	for len(rest) > 0 {
		var block [blockBytes]byte
		rest = rest[copy(block[:], rest):]
		for i := range s {
			s[i] += binary.LittleEndian.Uint32(block[4*i:])
		}
		if len(rest) > 0 {
			s.mix()
		} else {
			s.finish()
		}
	}
	return int16(s[1] ^ s[2])
}

// A hashState is lookup3's three words. Each round works on them in turn.
type hashState [3]uint32

func (s *hashState) mix() {
	for round, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
		own, next, previous := round%3, (round+1)%3, (round+2)%3
		s[own] -= s[previous]
		s[own] ^= bits.RotateLeft32(s[previous], rotation)
		s[previous] += s[next]
	}
}

func (s *hashState) finish() {
	for round, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		own, previous := (round+2)%3, (round+1)%3
		s[own] ^= s[previous]
		s[own] -= bits.RotateLeft32(s[previous], rotation)
	}
}
