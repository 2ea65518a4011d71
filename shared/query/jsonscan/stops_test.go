package jsonscan

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzVectorAgainstPortable(f *testing.F) {
	var everyByte []byte
	for c := range 256 {
		everyByte = append(everyByte, byte(c))
	}
	f.Add(everyByte)
	f.Add(everyByte[:128])
	f.Fuzz(func(t *testing.T, text []byte) {
		size := (len(text)/blockSize + 1) * blockSize
		blocks := pad(slices.Clone(text))[:size]
		got, want := make(stops, size/8), make(stops, size/8)
		gotASCII := markBlocks(got, blocks)
		wantASCII := markBlocksPortable(want, blocks)
		if gotASCII != wantASCII || !bytes.Equal(got, want) {
			t.Fatalf("got %x, %v; want %x, %v", got, gotASCII, want, wantASCII)
		}
	})
}
