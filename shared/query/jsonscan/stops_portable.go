//go:build !amd64 || purego

package jsonscan

func markBlocks(s stops, text []byte) (ascii bool) { return markBlocksPortable(s, text) }
