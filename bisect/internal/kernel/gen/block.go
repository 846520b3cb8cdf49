package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets within kernel.Probe.
const (
	probeCode   = 0
	probeMasks  = 24
	probeBounds = 48
	probeOffset = 72
	probeNorm   = 76
	probeConst  = 80
	probeStep   = 84
	probeError  = 88
	probeRest   = 92
	probeFloor  = 96
	probeBase   = 100
	probeBytes  = 104
)

const (
	lessOrEqual = 2
	// scanAhead is how far ahead a scan prefetches. The hardware's own prefetcher stops at the
	// end of each page.
	scanAhead = 2048
)

// scan emits kernel.Scan for a fixed number of probes.
func (s isa) scan(probes int) {
	asm.TEXT(fmt.Sprintf("scan%sx%d", s.name, probes), asm.NOSPLIT,
		"func(blocks []byte, groups int, extra *float32, extraStep int, probes *struct{})")
	block, end, groups := base("blocks"), length("blocks"), param("groups")
	asm.ADDQ(block, end)
	extra, probe := param("extra"), param("probes")
	codes := make([]reg.Register, probes)
	for i := range codes {
		codes[i] = asm.GP64()
		asm.MOVQ(at(probe, i*probeBytes+probeCode), codes[i])
	}
	lowNibbles, highHalf := s.constant(0x0F0F0F0F), s.constant(0xFFFF0000)

	done := counter() // lanes so far, in eighths, which is also bytes of mask
	loop(block, end, op.U8(0), func() {
		side := asm.GP64()
		asm.MOVQ(block, side)
		asm.PREFETCHT0(at(block, scanAhead))
		asm.PREFETCHT0(at(block, scanAhead+lineBytes))
		asm.ADDQ(op.U32(2*lineBytes), block)
		levelDots := levelDotsVNNI
		if s.bytes == avx2.bytes {
			levelDots = levelDotsAVX2
		}
		dots := levelDots(block, groups, codes, lowNibbles)

		for part := range lineBytes / s.bytes {
			norm, step := s.halves(at(side, part*s.bytes), highHalf)
			err, rest := s.halves(at(side, lineBytes+part*s.bytes), highHalf)
			for i := range probes {
				field := func(offset int) reg.VecVirtual { return s.broadcast(at(probe, i*probeBytes+offset)) }
				dot, bound := dots[i][part], field(probeConst)
				asm.VCVTDQ2PS(dot, dot)
				asm.VADDPS(field(probeOffset), dot, dot)
				asm.VMULPS(step, dot, dot)
				asm.VFMADD231PS(field(probeNorm), norm, bound)
				asm.VFMADD231PS(field(probeError), err, bound)
				asm.VFMADD231PS(field(probeRest), rest, bound)
				asm.VFMADD231PS(field(probeStep), dot, bound)
				limit := field(probeBase)
				asm.VADDPS(at(extra, part*s.bytes), limit, limit)
				asm.VMAXPS(field(probeFloor), limit, limit)

				out := asm.GP64()
				asm.MOVQ(done, out)
				asm.SHLQ(op.U8(5), out)
				asm.ADDQ(at(probe, i*probeBytes+probeBounds), out)
				asm.VMOVUPS(bound, at(out, part*s.bytes))
				asm.MOVQ(at(probe, i*probeBytes+probeMasks), out)
				s.storeMask(bound, limit, indexed(out, done, 1, part))
			}
		}
		asm.ADDQ(op.U8(2), done)
		asm.ADDQ(address(asm.Param("extraStep")), extra)
	})
	finish()
}

// halves splits words into their two bfloat16 numbers.
func (s isa) halves(words op.Mem, highHalf reg.VecVirtual) (high, low reg.VecVirtual) {
	high, low = s.load(words), s.vec()
	asm.VPSLLD(op.U8(16), high, low)
	asm.VANDPS(highHalf, high, high)
	return high, low
}

// storeMask stores a bit for each lane where bound ≤ limit.
func (s isa) storeMask(bound, limit reg.VecVirtual, dst op.Mem) {
	if s.bytes == avx512.bytes {
		k := asm.K()
		asm.VCMPPS(op.U8(lessOrEqual), limit, bound, k)
		asm.KMOVW(k, dst)
		return
	}
	bits := asm.GP32()
	asm.VCMPPS(op.U8(lessOrEqual), limit, bound, limit)
	asm.VMOVMSKPS(limit, bits)
	asm.MOVB(bits.As8(), dst)
}

// eachGroup runs body for each line of levels, and leaves line just past them.
func eachGroup(line, groups reg.Register, body func(g reg.Register)) {
	g := counter()
	loop(g, groups, op.U8(1), func() {
		asm.PREFETCHT0(at(line, scanAhead))
		body(g)
		asm.ADDQ(op.U8(lineBytes), line)
	})
}

// levelDotsVNNI returns each probe's dot products with a block's levels. High nibbles are
// multiplied where they stand, and their sum is shifted once.
func levelDotsVNNI(line, groups reg.Register, codes []reg.Register, lowNibbles reg.VecVirtual) [][]reg.VecVirtual {
	s := avx512
	lowSums, highSums := s.zeros(len(codes)), s.zeros(len(codes))
	eachGroup(line, groups, func(g reg.Register) {
		high, low := s.load(at(line, 0)), s.vec()
		asm.VPANDD(lowNibbles, high, low)
		asm.VPANDND(high, lowNibbles, high)
		for i, code := range codes {
			asm.VPDPBUSD_BCST(indexed(code, g, 8, 0), low, lowSums[i])
			asm.VPDPBUSD_BCST(indexed(code, g, 8, 4), high, highSums[i])
		}
	})
	dots := make([][]reg.VecVirtual, len(codes))
	for i := range dots {
		asm.VPSRAD(op.U8(4), highSums[i], highSums[i])
		asm.VPADDD(highSums[i], lowSums[i], lowSums[i])
		dots[i] = lowSums[i : i+1]
	}
	return dots
}

// levelDotsAVX2 serves one probe, in two halves. VPMADDUBSW saturates at 32,767, which four
// products of a nibble and a signed byte cannot reach.
func levelDotsAVX2(line, groups reg.Register, codes []reg.Register, lowNibbles reg.VecVirtual) [][]reg.VecVirtual {
	s := avx2
	sums, ones := s.zeros(2), s.constant(0x00010001)
	eachGroup(line, groups, func(g reg.Register) {
		first, second := s.broadcast(indexed(codes[0], g, 8, 0)), s.broadcast(indexed(codes[0], g, 8, 4))
		for part, sum := range sums {
			low, high := s.load(at(line, part*s.bytes)), s.vec()
			asm.VPSRLW(op.U8(4), low, high)
			asm.VPAND(lowNibbles, low, low)
			asm.VPAND(lowNibbles, high, high)
			asm.VPMADDUBSW(first, low, low)
			asm.VPMADDUBSW(second, high, high)
			asm.VPADDW(high, low, low)
			asm.VPMADDWD(ones, low, low)
			asm.VPADDD(low, sum, sum)
		}
	})
	return [][]reg.VecVirtual{sums}
}
