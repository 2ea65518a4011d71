package hub

import "testing"

// The hashes are those that Microsoft's SDKs hold their own partition resolvers to.
func TestAKeyHashesAsInEventHubs(t *testing.T) {
	for key, want := range map[string]int16{
		"7":                    -15263,
		"131":                  30562,
		"$0cb":                 26269,
		"FWfAT":                -22341,
		"7149583486996073602":  12977,
		"sOdeEAsyQoEuEFPGerWO": -6503,
	} {
		if got := keyHash(key); got != want {
			t.Errorf("%s hashes to %d, want %d", key, got, want)
		}
	}
	if got := PartitionOf("7", 4); got != 3 {
		t.Errorf("the key 7 goes to partition %d of 4", got)
	}
}
