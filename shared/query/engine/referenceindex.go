package engine

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"iter"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

const (
	// A row's address is the number of its block, followed by blockBits of offset.
	blockBits  = 20
	blockBytes = 1 << blockBits
	maxBlocks  = 1 << (32 - blockBits)

	hashBytes = 8
	// maxDecodedValues is the size up to which an index keeps its values decoded too, which makes lookups quicker.
	maxDecodedValues = 1 << 18
)

var errIndexFull = errors.New("the reference data takes more than 4 GB of memory")

var keySeed = maphash.MakeSeed()

func hashKey(key []byte) uint64 { return maphash.Bytes(keySeed, key) }

// A referenceIndex holds the rows of one lookup as bytes, so that they take about
// the room of their file and the garbage collector has nothing to follow.
//
// It keeps a key's hash and not the key. The rows that it finds are only
// candidates, and the join's condition compares the keys themselves.
type referenceIndex struct {
	width  int      // values in a row
	count  int      // of rows
	blocks [][]byte // each row is its key's hash, and then a field that holds its encoded values

	// finish sets these.
	addresses []uint32      // of the rows, by bucket, and within one in the order of the file
	starts    []uint32      // where each bucket starts in addresses, and then where the last ends
	decoded   []value.Value // the rows in the order of addresses; nil in a large index

	pairs map[uint64]*pairIndex // of the places of each hash that many rows have, if the join has a pushdown
}

// add copies a row of encoded values.
func (x *referenceIndex) add(hash uint64, row []byte) {
	size := hashBytes + binary.MaxVarintLen32 + len(row)
	switch {
	case x.blocks == nil:
		x.blocks = [][]byte{nil} // the first block grows by steps, since most references are small
	case len(x.blocks[len(x.blocks)-1])+size > blockBytes:
		x.closeBlock()
		x.blocks = append(x.blocks, make([]byte, 0, blockBytes))
	}
	block := &x.blocks[len(x.blocks)-1]
	*block = wire.AppendFixed64(*block, hash)
	*block = wire.AppendField(*block, row)
	x.count++
}

// closeBlock frees the unused end of the last block, if that is worth a copy.
func (x *referenceIndex) closeBlock() {
	block := &x.blocks[len(x.blocks)-1]
	if unused := cap(*block) - len(*block); unused > len(*block)/8 {
		*block = slices.Clone(*block)
	}
}

// rows yields the address and the hash of every row, in the order of the file.
func (x *referenceIndex) rows() iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		for number, block := range x.blocks {
			for r := (wire.Reader{Rest: block}); r.More(); r.Field() {
				address := uint32(number<<blockBits | (len(block) - len(r.Rest)))
				if !yield(address, r.Fixed64()) {
					return
				}
			}
		}
	}
}

// finish sorts the rows into buckets, by counting them. No row can be added after it.
func (x *referenceIndex) finish() error {
	if len(x.blocks) > maxBlocks {
		return errIndexFull
	}
	if x.count > 0 {
		x.closeBlock()
	}
	// Most buckets of a small index hold one key at most, so that a lookup seldom takes a wrong branch.
	const sparseUpTo, bucketsPerRow = 1 << 16, 4
	buckets := max(x.count, min(x.count*bucketsPerRow, sparseUpTo)) + 1
	x.starts = make([]uint32, buckets+1)
	for _, hash := range x.rows() {
		x.starts[x.bucket(hash)]++
	}
	// Each bucket's count becomes the start of the next, one place to the right.
	total := uint32(x.count)
	for bucket := buckets - 1; bucket >= 0; bucket-- {
		total -= x.starts[bucket]
		x.starts[bucket+1] = total
	}
	x.starts[0] = 0
	// Filling a bucket moves that number on to its end, which is where the next one starts.
	x.addresses = make([]uint32, x.count)
	for address, hash := range x.rows() {
		next := &x.starts[x.bucket(hash)+1]
		x.addresses[*next] = address
		*next++
	}

	if x.count*x.width <= maxDecodedValues {
		x.decodeAll()
	}
	return nil
}

func (x *referenceIndex) decodeAll() {
	x.decoded = make([]value.Value, 0, x.count*x.width)
	for place := range x.addresses {
		r := wire.Reader{Rest: x.encoded(place)}
		for r.More() {
			x.decoded = append(x.decoded, value.Read(&r))
		}
	}
}

// bucket scales the high half of a hash to the number of buckets.
func (x *referenceIndex) bucket(hash uint64) uint64 {
	return hash >> 32 * uint64(len(x.starts)-1) >> 32
}

// places returns the range in which the rows with a hash lie, among a few others.
func (x *referenceIndex) places(hash uint64) (from, to int) {
	bucket := x.bucket(hash)
	return int(x.starts[bucket]), int(x.starts[bucket+1])
}

// stored returns the bytes of a block from the row at a place on.
func (x *referenceIndex) stored(place int) []byte {
	address := x.addresses[place]
	return x.blocks[address>>blockBits][address%blockBytes:]
}

func (x *referenceIndex) hashAt(place int) uint64 { return binary.LittleEndian.Uint64(x.stored(place)) }

func (x *referenceIndex) encoded(place int) []byte {
	r := wire.Reader{Rest: x.stored(place)[hashBytes:]}
	return r.Field()
}

// load puts the row at a place into registers, which borrow it.
func (x *referenceIndex) load(place int, into layout) {
	if x.decoded != nil {
		into.load(x.decoded[place*x.width:])
		return
	}
	r := wire.Reader{Rest: x.encoded(place)}
	for _, register := range into {
		*register = value.Read(&r)
	}
}

func (x *referenceIndex) bytes() int {
	size := 4*(len(x.addresses)+len(x.starts)) + len(x.decoded)*value.Width
	for _, block := range x.blocks {
		size += cap(block)
	}
	for _, pairs := range x.pairs {
		size += pairs.size()
	}
	return size
}
