//go:build !amd64 || purego

package codec

func markBlocks(s stops, text []byte) (ascii bool) { return markBlocksPortable(s, text) }
