// Command avx2 writes the vector twin of markBlocksPortable. It is a module of
// its own, so that Sluice does not depend on the generator.
package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	asm.ConstraintExpr("!purego")
	asm.TEXT("markBlocksAVX2", asm.NOSPLIT, "func(s []byte, text []byte) (ascii bool)")
	stops := asm.Load(asm.Param("s").Base(), asm.GP64())
	text := asm.Load(asm.Param("text").Base(), asm.GP64())
	left := asm.Load(asm.Param("text").Len(), asm.GP64())
	// Flipping bit 1 takes the quote to 0x20 and keeps control bytes below it,
	// so one comparison finds both.
	bit1 := broadcast(2)
	space := broadcast(' ')
	backslash := broadcast('\\')
	all := broadcast(0) // every byte of the text, ORed together

	asm.Label("block")
	for half := range 2 {
		bytes, flipped, found := asm.YMM(), asm.YMM(), asm.YMM()
		mask := asm.GP32()
		asm.VMOVDQU(operand.Mem{Base: text, Disp: 32 * half}, bytes)
		asm.VPOR(bytes, all, all)
		asm.VPXOR(bytes, bit1, flipped)
		asm.VPMINUB(flipped, space, found)
		asm.VPCMPEQB(flipped, found, found)
		asm.VPCMPEQB(bytes, backslash, bytes)
		asm.VPOR(bytes, found, found)
		asm.VPMOVMSKB(found, mask)
		asm.MOVL(mask, operand.Mem{Base: stops, Disp: 4 * half})
	}
	asm.ADDQ(operand.Imm(8), stops)
	asm.ADDQ(operand.Imm(64), text)
	asm.SUBQ(operand.Imm(64), left)
	asm.JG(operand.LabelRef("block"))

	highs, ascii := asm.GP32(), asm.GP8()
	asm.VPMOVMSKB(all, highs)
	asm.TESTL(highs, highs)
	asm.SETEQ(ascii)
	asm.Store(ascii, asm.Return("ascii"))
	asm.VZEROUPPER()
	asm.RET()
	asm.Generate()
}

// broadcast returns a vector that has b in every byte.
func broadcast(b byte) reg.VecVirtual {
	scalar, vector := asm.GP32(), asm.YMM()
	asm.MOVL(operand.U32(b), scalar)
	asm.VMOVD(scalar, vector.AsX())
	asm.VPBROADCASTB(vector.AsX(), vector)
	return vector
}
