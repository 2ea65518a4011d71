package engine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"sluice/shared/query/engine/aggregate"
)

// A keyTable maps byte strings to cells. Unlike a Go map it makes no object for a
// key and holds no pointer, so a million keys are cheap, and so is a reset.
type keyTable struct {
	entries []entry // in the order of their adding
	arena   []byte
	index   []uint32 // open addressing: an entry's number from 1, or 0
}

// An entry's key is in the arena, and its note straight after.
type entry struct {
	start            int
	keySize, noteEnd uint32
	hash             uint64
	cell             aggregate.Cell
}

var hashSeed = maphash.MakeSeed()

func (t *keyTable) key(e *entry) []byte { return t.arena[e.start : e.start+int(e.keySize)] }

func (t *keyTable) note(e *entry) []byte {
	return t.arena[e.start+int(e.keySize) : e.start+int(e.noteEnd)]
}

// probe returns the entry of a key, or else the free place in the index for it.
func (t *keyTable) probe(key []byte, hash uint64) (*entry, *uint32) {
	mask := uint64(len(t.index) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if t.index[i] == 0 {
			return nil, &t.index[i]
		}
		if e := &t.entries[t.index[i]-1]; e.hash == hash && bytes.Equal(t.key(e), key) {
			return e, nil
		}
	}
}

func (t *keyTable) find(key []byte) *entry {
	if len(t.entries) == 0 {
		return nil
	}
	e, _ := t.probe(key, maphash.Bytes(hashSeed, key))
	return e
}

// add returns the entry of a key, which is valid until the next add.
func (t *keyTable) add(key []byte) (e *entry, isNew bool) {
	if 2*len(t.entries) >= len(t.index) {
		t.grow()
	}
	hash := maphash.Bytes(hashSeed, key)
	e, place := t.probe(key, hash)
	if e != nil {
		return e, false
	}
	t.entries = append(t.entries, entry{start: len(t.arena), keySize: uint32(len(key)), noteEnd: uint32(len(key)), hash: hash})
	t.arena = append(t.arena, key...)
	*place = uint32(len(t.entries))
	return &t.entries[len(t.entries)-1], true
}

func (t *keyTable) grow() {
	t.index = make([]uint32, max(4, 2*len(t.index)))
	for i := range t.entries {
		_, place := t.probe(t.key(&t.entries[i]), t.entries[i].hash)
		*place = uint32(i + 1)
	}
}

func (t *keyTable) setNote(e *entry, note []byte) {
	if key := t.key(e); e.start+len(key) != len(t.arena) {
		e.start, t.arena = len(t.arena), append(t.arena, key...)
	}
	t.arena, e.noteEnd = append(t.arena, note...), e.keySize+uint32(len(note))
}

// sort puts the entries in the order of their keys. Only reset may follow.
func (t *keyTable) sort() {
	if len(t.entries) < 2 {
		return
	}
	// The hashes give way to the first bytes in which the keys differ, which
	// settle most comparisons without a visit to the arena.
	common := t.key(&t.entries[0])
	for i := range t.entries {
		key, n := t.key(&t.entries[i]), 0
		for n < min(len(key), len(common)) && key[n] == common[n] {
			n++
		}
		common = common[:n]
	}
	for i := range t.entries {
		var lead [8]byte
		copy(lead[:], t.key(&t.entries[i])[len(common):])
		t.entries[i].hash = binary.BigEndian.Uint64(lead[:])
	}
	slices.SortFunc(t.entries, func(a, b entry) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return bytes.Compare(t.key(&a), t.key(&b))
	})
}

// reset keeps the table's memory, unless little of it was used.
func (t *keyTable) reset() {
	if len(t.index) > 256+16*len(t.entries) {
		*t = keyTable{}
	}
	clear(t.index)
	t.entries, t.arena = t.entries[:0], t.arena[:0]
}
