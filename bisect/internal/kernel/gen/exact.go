package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func exactSquares() {
	asm.TEXT("exactSquaresAVX2", asm.NOSPLIT, "func(a, b []float32, scaleA, scaleB float64) (sums [16]float64)")
	scaleA, scaleB := asm.YMM(), asm.YMM()
	asm.VBROADCASTSD(address(asm.Param("scaleA")), scaleA)
	asm.VBROADCASTSD(address(asm.Param("scaleB")), scaleB)
	exactSum(func(a, b reg.VecVirtual) {
		asm.VMULPD(scaleA, a, a)
		asm.VMULPD(scaleB, b, b)
		asm.VSUBPD(b, a, a)
		asm.VMULPD(a, a, a)
	})
}

func exactDot() {
	asm.TEXT("exactDotAVX2", asm.NOSPLIT, "func(a, b []float32) (sums [16]float64)")
	exactSum(func(a, b reg.VecVirtual) { asm.VMULPD(b, a, a) })
}

// exactSum adds up, in 16 float64 lanes, the terms that term leaves in its first register.
func exactSum(term func(a, b reg.VecVirtual)) {
	a, b, n := base("a"), base("b"), length("a")
	sums := avx2.zeros(4)
	i := counter()
	loop(i, n, op.U8(16), func() {
		for part, sum := range sums {
			x, y := asm.YMM(), asm.YMM()
			asm.VCVTPS2PD(indexed(a, i, 4, 16*part), x)
			asm.VCVTPS2PD(indexed(b, i, 4, 16*part), y)
			term(x, y)
			asm.VADDPD(x, sum, sum)
		}
	})
	out := asm.GP64()
	asm.LEAQ(address(asm.Return("sums").Index(0)), out)
	for part, sum := range sums {
		asm.VMOVUPD(sum, at(out, part*avx2.bytes))
	}
	finish()
}
