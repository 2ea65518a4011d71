package keygroup

import "testing"

// Stored shards hold their keys by these groups. The values are the top bits of XXH64's published test vectors.
func TestAKeysGroupNeverChanges(t *testing.T) {
	for key, want := range map[string]Group{"": 0xef46, "a": 0xd24e, "abc": 0x44bc} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("%q is in group %04x, want %04x", key, got, want)
		}
	}
}

func TestHalvesShareThePartitionsEvenly(t *testing.T) {
	ranges := []Range{All}
	for len(ranges) < 16 {
		lower, upper := ranges[0].Halves()
		ranges = append(ranges[1:], lower, upper)
	}
	for _, r := range ranges {
		held := 0
		for partition := range 32 {
			if r.Covers(OfPartition(partition)) {
				held++
			}
		}
		if held != 2 {
			t.Errorf("%s holds %d of 32 partitions, want 2", r, held)
		}
	}
}
