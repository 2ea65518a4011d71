//go:build !purego

package jsonscan

import "golang.org/x/sys/cpu"

//go:generate go run -C avx2 . -out ../stops_amd64.s

//go:noescape
func markBlocksAVX2(s, text []byte) (ascii bool)

func markBlocks(s stops, text []byte) (ascii bool) {
	if cpu.X86.HasAVX2 {
		return markBlocksAVX2(s, text)
	}
	return markBlocksPortable(s, text)
}
