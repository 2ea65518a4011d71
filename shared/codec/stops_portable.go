package codec

import "unicode/utf8"

func markBlocks(s stops, text []byte) (ascii bool) { return markBlocksPortable(s, text) }

func validUTF8(text []byte) bool { return utf8.Valid(text) }
