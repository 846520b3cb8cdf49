package main

import (
	"math"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// raise emits one pass over two rows of the distance table.
func (s isa) raise() {
	asm.TEXT("raise"+s.name, asm.NOSPLIT, "func(lower, toY, toX []float32, next *float32, p *struct{}) (least float32)")
	lower, toY, toX, n, p := base("lower"), base("toY"), base("toX"), length("lower"), param("p")
	next := param("next")
	field := func(i int) reg.VecVirtual { return s.broadcast(at(p, 4*i)) }
	distance, ballFloor, scale, position, bisectorFloor := field(0), field(1), field(2), field(3), field(4)
	slack, unsigned := s.constant(math.Float32bits(0x1p-20)), s.constant(math.MaxInt32)
	least := s.constant(math.Float32bits(float32(math.Inf(1))))

	i := counter()
	loop(i, n, op.U8(uint8(s.bytes/4)), func() {
		bound, y, x := s.load(indexed(lower, i, 4, 0)), s.load(indexed(toY, i, 4, 0)), s.vec()
		asm.PREFETCHT0(indexed(next, i, 4, 0))
		// lift raises the bound to |value − centre| − slack·size − floor.
		lift := func(value, centre, size, floor reg.VecVirtual) {
			t := s.vec()
			asm.VSUBPS(centre, value, t)
			asm.VANDPS(unsigned, t, t)
			asm.VFNMADD231PS(slack, size, t)
			asm.VSUBPS(floor, t, t)
			asm.VMAXPS(bound, t, bound) // gives its first operand if t is NaN
		}
		lift(y, distance, y, ballFloor)
		asm.VMULPS(indexed(toX, i, 4, 0), scale, x)
		asm.VMULPS(y, scale, y)
		asm.VMULPS(x, x, x)
		asm.VMULPS(y, y, y)
		sum := s.vec()
		asm.VADDPS(y, x, sum)
		asm.VSUBPS(y, x, x)
		lift(x, position, sum, bisectorFloor)
		asm.VMOVUPS(bound, indexed(lower, i, 4, 0))
		asm.VMINPS(bound, least, least)
	})
	s.fold(least, asm.VMINPS, address(asm.Return("least")))
	finish()
}
