package engine

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sluice/shared/query/value"
)

func TestAnIndexFindsEachKeysRowsInOrder(t *testing.T) {
	for _, rows := range []int{0, 1, 1000, maxDecodedValues} {
		random := rand.New(rand.NewPCG(1, 2))
		var number, text value.Value
		columns := layout{&number, &text}
		index := &referenceIndex{width: len(columns)}
		textOf := func(row int64) string {
			if row%100_000 == 0 {
				return strings.Repeat("x", blockBytes+1)
			}
			return strings.Repeat("y", int(row%20))
		}
		want := map[uint64][]int64{hashKey([]byte("absent")): nil}
		for row := range int64(rows) {
			hash := hashKey(value.Int(random.Int64N(int64(rows)/3 + 1)).AppendKey(nil))
			number = value.Int(row)
			text = value.Text(textOf(row))
			index.add(hash, columns.encode(nil))
			want[hash] = append(want[hash], row)
		}
		if err := index.finish(); err != nil {
			t.Fatal(err)
		}

		for hash, wanted := range want {
			var got []int64
			from, to := index.places(hash)
			for place := from; place < to; place++ {
				index.load(place, columns)
				if index.hashAt(place) == hash && text.Text() == textOf(number.Int()) {
					got = append(got, number.Int())
				}
			}
			if !slices.Equal(got, wanted) {
				t.Fatalf("of %d rows, a key has %v, want %v", rows, got, wanted)
			}
		}
	}
}
