package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (s isa) floats() op.Op { return op.U8(s.bytes / 4) }

func (s isa) offset() {
	asm.TEXT("offset"+s.name, asm.NOSPLIT, "func(dst, a, b []float32) (largest, squares float32)")
	dst, n, a, b := base("dst"), length("dst"), base("a"), base("b")
	magnitude := s.constant(0x7FFFFFFF)
	// Each part of a line has sums of its own, so that it does not wait for the other.
	largest, squares := s.zeros(lineBytes/s.bytes), s.zeros(lineBytes/s.bytes)
	i := counter()
	loop(i, n, op.U8(lineBytes/4), func() {
		for part := range largest {
			d := s.load(indexed(a, i, 4, part*s.bytes))
			asm.VSUBPS(indexed(b, i, 4, part*s.bytes), d, d)
			asm.VMOVUPS(d, indexed(dst, i, 4, part*s.bytes))
			asm.VFMADD231PS(d, d, squares[part])
			asm.VANDPS(magnitude, d, d)
			asm.VMAXPS(d, largest[part], largest[part])
		}
	})
	for part := 1; part < len(largest); part++ {
		asm.VMAXPS(largest[part], largest[0], largest[0])
		asm.VADDPS(squares[part], squares[0], squares[0])
	}
	s.fold(largest[0], asm.VMAXPS, address(asm.Return("largest")))
	s.fold(squares[0], asm.VADDPS, address(asm.Return("squares")))
	finish()
}

func (s isa) quantize() {
	asm.TEXT("quantize"+s.name, asm.NOSPLIT,
		"func(dst []byte, v []float32, scale, bias, low, high float32) (sums struct{ Levels, Squares, Product, Error float32 })")
	dst, v, n := base("dst"), base("v"), length("v")
	spread := func(name string) reg.VecVirtual { return s.broadcast(address(asm.Param(name))) }
	scale, bias, low, high := spread("scale"), spread("bias"), spread("low"), spread("high")
	sums := s.zeros(4)
	i := counter()
	loop(i, n, s.floats(), func() {
		t, z, whole := s.load(indexed(v, i, 4, 0)), s.vec(), s.vec()
		asm.VFMADD213PS(bias, scale, t)
		asm.VMAXPS(low, t, z)
		asm.VMINPS(high, z, z)
		asm.VCVTPS2DQ(z, whole)
		asm.VCVTDQ2PS(whole, z)
		s.storeBytes(whole, indexed(dst, i, 1, 0))
		asm.VADDPS(z, sums[0], sums[0])
		asm.VFMADD231PS(z, z, sums[1])
		asm.VFMADD231PS(z, t, sums[2])
		asm.VSUBPS(z, t, t)
		asm.VFMADD231PS(t, t, sums[3])
	})
	for j, name := range []string{"Levels", "Squares", "Product", "Error"} {
		s.fold(sums[j], asm.VADDPS, address(asm.Return("sums").Field(name)))
	}
	finish()
}

// storeBytes narrows v's 32-bit integers to bytes. It overwrites v.
func (s isa) storeBytes(v reg.VecVirtual, dst op.Mem) {
	if s.bytes == avx512.bytes {
		asm.VPMOVDB(v, v.AsX())
		asm.VMOVDQU(v.AsX(), dst)
		return
	}
	upper := asm.XMM()
	asm.VEXTRACTI128(op.U8(1), v, upper)
	asm.VPACKSSDW(upper, v.AsX(), upper)
	asm.VPACKSSWB(upper, upper, upper)
	asm.VMOVQ(upper, dst)
}

// eachRow runs body with the address of each row that the arguments codes and rows list.
func eachRow(stride reg.Register, body func(i, row reg.Register)) {
	codes, rows, n := base("codes"), base("rows"), length("rows")
	i := counter()
	loop(i, n, op.U8(1), func() {
		row := asm.GP64()
		asm.MOVLQZX(indexed(rows, i, 4, 0), row)
		asm.IMULQ(stride, row)
		asm.ADDQ(codes, row)
		body(i, row)
	})
}

func (s isa) wordOffset() {
	asm.TEXT("wordOffset"+s.name, asm.NOSPLIT, "func(dst []int16, a, b []float32, scale float32)")
	dst, n, a, b := base("dst"), length("dst"), base("a"), base("b")
	scale := s.broadcast(address(asm.Param("scale")))
	i := counter()
	loop(i, n, s.floats(), func() {
		d := s.load(indexed(a, i, 4, 0))
		asm.VSUBPS(indexed(b, i, 4, 0), d, d)
		asm.VMULPS(scale, d, d)
		asm.VCVTPS2DQ(d, d)
		if s.bytes == avx512.bytes {
			asm.VPMOVDW(d, d.AsY())
			asm.VMOVDQU(d.AsY(), indexed(dst, i, 2, 0))
		} else {
			upper := asm.XMM()
			asm.VEXTRACTI128(op.U8(1), d, upper)
			asm.VPACKSSDW(upper, d.AsX(), upper)
			asm.VMOVDQU(upper, indexed(dst, i, 2, 0))
		}
	})
	finish()
}

func (s isa) codeDots() {
	asm.TEXT("codeDots"+s.name, asm.NOSPLIT, "func(dst []int32, codes []byte, stride int, rows []uint32, v []int16)")
	dst, v, n := base("dst"), base("v"), length("v")
	const unroll = 2
	words := s.bytes / 2
	unrolled := asm.GP64()
	asm.MOVQ(n, unrolled)
	asm.ANDQ(op.I8(-unroll*words), unrolled)
	eachRow(param("stride"), func(i, row reg.Register) {
		sum, j := s.zeros(1)[0], counter()
		// A narrow product leaves the upper half of its register zero.
		step := func(part int, narrow bool) {
			wide := s.vec()
			z := reg.Register(wide)
			if narrow {
				z = wide.AsY()
			}
			asm.VPMOVSXBW(indexed(row, j, 1, part*words), z)
			asm.VPMADDWD(indexed(v, j, 2, part*s.bytes), z, z)
			asm.VPADDD(wide, sum, sum)
		}
		loop(j, unrolled, op.U8(unroll*words), func() {
			for part := range unroll {
				step(part, false)
			}
		})
		loop(j, n, op.U8(16), func() { step(0, true) })
		s.fold(sum, asm.VPADDD, indexed(dst, i, 4, 0))
	})
	finish()
}

func prefetchRows() {
	asm.TEXT("prefetchRows", asm.NOSPLIT, "func(codes []byte, stride int, rows []uint32)")
	stride := param("stride")
	eachRow(stride, func(_, row reg.Register) {
		end := asm.GP64()
		asm.LEAQ(indexed(row, stride, 1, 0), end)
		asm.ANDQ(op.I8(-lineBytes), row)
		loop(row, end, op.U8(lineBytes), func() { asm.PREFETCHT0(at(row, 0)) })
	})
	asm.RET()
}
