package main

import (
	"math"

	asm "github.com/mmcloughlin/avo/build"
)

func (s isa) least() {
	asm.TEXT("least"+s.name, asm.NOSPLIT, "func(v []float32) (least float32)")
	v, n, i := base("v"), length("v"), counter()
	least := s.constant(math.Float32bits(float32(math.Inf(1))))
	loop(i, n, s.floats(), func() { asm.VMINPS(indexed(v, i, 4, 0), least, least) })
	s.fold(least, asm.VMINPS, address(asm.Return("least")))
	finish()
}

func (s isa) lower() {
	asm.TEXT("lower"+s.name, asm.NOSPLIT, "func(dst, v []float32, scale, offset float32)")
	dst, v, n, i := base("dst"), base("v"), length("dst"), counter()
	scale, offset := s.broadcast(address(asm.Param("scale"))), s.broadcast(address(asm.Param("offset")))
	loop(i, n, s.floats(), func() {
		x := s.load(indexed(v, i, 4, 0))
		asm.VFMSUB213PS(offset, scale, x)
		asm.VMINPS(indexed(dst, i, 4, 0), x, x)
		asm.VMOVUPS(x, indexed(dst, i, 4, 0))
	})
	finish()
}
