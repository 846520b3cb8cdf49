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
	sideLines   = 2
	// scanAhead is how far ahead a scan prefetches: enough to keep memory busy during the work
	// between two cells.
	scanAhead = 8192
)

// scan emits kernel.Scan for a fixed number of probes. It takes up to together blocks in a step,
// because loading the probes' numbers once for all of them is what limits its speed.
func (s isa) scan(probes, together int) {
	asm.TEXT(fmt.Sprintf("scan%sx%d", s.name, probes), asm.NOSPLIT,
		"func(blocks []byte, next *byte, groups int, extra *float32, probes *struct{})")
	k := scanner{isa: s, block: base("blocks"), size: param("groups"), probe: param("probes"), done: counter()}
	asm.ADDQ(op.U8(sideLines), k.size)
	asm.SHLQ(op.U8(6), k.size)
	for i := range probes {
		k.codes = append(k.codes, asm.GP64())
		asm.MOVQ(k.field(i, probeCode), k.codes[i])
	}
	k.lowNibbles, k.highHalf = s.constant(0x0F0F0F0F), s.constant(0xFFFF0000)

	end := length("blocks")
	asm.ADDQ(k.block, end)
	for range together - 1 {
		asm.SUBQ(k.size, end)
	}
	for ; together > 0; together-- {
		loop(k.block, end, k.size, func() { k.step(together) })
		asm.ADDQ(k.size, end)
	}
	finish()
}

type scanner struct {
	isa
	block, size, probe   reg.Register
	done                 reg.Register // bytes of mask written so far
	codes                []reg.Register
	lowNibbles, highHalf reg.VecVirtual
}

func (k *scanner) field(probe, offset int) op.Mem { return at(k.probe, probe*probeBytes+offset) }

// part locates the part-th register's worth of a line, counting on into the same line of the next
// block.
func (k *scanner) part(line reg.Register, offset, part int) op.Mem {
	perLine := lineBytes / k.bytes
	if offset += part % perLine * k.bytes; part < perLine {
		return at(line, offset)
	}
	return indexed(line, k.size, 1, offset)
}

// step scans one or two blocks, and leaves k.block at the last of them.
func (k *scanner) step(blocks int) {
	parts := blocks * lineBytes / k.bytes
	levelDots := k.wordDots
	if k.bytes == avx512.bytes {
		levelDots = k.vnniDots
	}
	dots := levelDots(blocks, parts)
	var norms, steps, errs, rests []reg.VecVirtual
	for part := range parts {
		norm, step := k.halves(k.part(k.block, 0, part), k.highHalf)
		err, rest := k.halves(k.part(k.block, lineBytes, part), k.highHalf)
		norms, steps, errs, rests = append(norms, norm), append(steps, step), append(errs, err), append(rests, rest)
	}
	for i := range k.codes {
		bounds := dots(i)
		each := func(field int, apply func(part int, v, bound reg.VecVirtual)) {
			v := k.broadcast(k.field(i, field))
			for part, bound := range bounds {
				apply(part, v, bound)
			}
		}
		each(probeStep, func(_ int, v, bound reg.VecVirtual) {
			asm.VCVTDQ2PS(bound, bound)
			asm.VMULPS(v, bound, bound)
		})
		each(probeConst, func(part int, v, bound reg.VecVirtual) { asm.VFMADD213PS(v, steps[part], bound) })
		each(probeNorm, func(part int, v, bound reg.VecVirtual) { asm.VFMADD231PS(v, norms[part], bound) })
		each(probeError, func(part int, v, bound reg.VecVirtual) { asm.VFMADD231PS(v, errs[part], bound) })
		each(probeRest, func(part int, v, bound reg.VecVirtual) { asm.VFMADD231PS(v, rests[part], bound) })
		k.compare(i, bounds)
	}
	asm.ADDQ(op.U8(2*blocks), k.done)
	if blocks == 2 {
		asm.ADDQ(k.size, k.block)
	}
}

// compare stores a probe's bounds, and their masks.
func (k *scanner) compare(probe int, bounds []reg.VecVirtual) {
	lanes, pointer := asm.GP64(), asm.GP64()
	asm.IMUL3Q(op.U8(8), k.done, lanes)
	asm.MOVQ(k.field(probe, probeBounds), pointer)
	for part, bound := range bounds {
		asm.VMOVUPS(bound, indexed(pointer, lanes, 4, part*k.bytes))
	}
	floor := k.broadcast(k.field(probe, probeFloor))
	store := func(limit func(part int) reg.VecVirtual) {
		masks := asm.GP64()
		asm.MOVQ(k.field(probe, probeMasks), masks)
		for part, bound := range bounds {
			k.storeMask(bound, limit(part), indexed(masks, k.done, 1, part*k.bytes/32))
		}
	}
	plain, end := newLabel("plain"), newLabel("compared")
	asm.MOVQ(address(asm.Param("extra")), pointer)
	asm.TESTQ(pointer, pointer)
	asm.JZ(op.LabelRef(plain))
	store(func(part int) reg.VecVirtual {
		limit := k.broadcast(k.field(probe, probeBase))
		asm.VADDPS(indexed(pointer, lanes, 4, part*k.bytes), limit, limit)
		asm.VMAXPS(floor, limit, limit)
		return limit
	})
	asm.JMP(op.LabelRef(end))
	asm.Label(plain)
	store(func(int) reg.VecVirtual { return floor })
	asm.Label(end)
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
	bits, kept := asm.GP32(), s.vec()
	asm.VCMPPS(op.U8(lessOrEqual), limit, bound, kept)
	asm.VMOVMSKPS(kept, bits)
	asm.MOVB(bits.As8(), dst)
}

// ahead returns the address scanAhead bytes past this block, counting on from the last block into
// next. It must clear the block, because the one after it may be read at the same time.
func (k *scanner) ahead() reg.Register {
	within, beyond := asm.GP64(), asm.GP64()
	asm.LEAQ(indexed(k.block, k.size, 1, scanAhead), within)
	asm.MOVQ(within, beyond)
	asm.SUBQ(address(asm.Param("blocks").Base()), beyond)
	asm.SUBQ(address(asm.Param("blocks").Len()), beyond)
	next := param("next")
	asm.LEAQ(indexed(next, beyond, 1, 0), beyond)
	asm.CMOVQCC(beyond, within) // the last subtraction did not borrow
	return within
}
