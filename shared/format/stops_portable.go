//go:build !amd64 || purego

package format

func markBlocks(s stops, text []byte) (ascii bool) { return markBlocksPortable(s, text) }
