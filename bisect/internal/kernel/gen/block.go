package main

import (
	"fmt"
	"slices"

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
	// scanAhead is how far ahead a scan prefetches, over all its streams: enough to keep memory busy
	// during the work between two cells.
	scanAhead = 4096
)

// scan emits kernel.Scan for a fixed number of probes. With two streams, a step takes a block from
// each half of the blocks. That loads the probes' numbers once for both, and a core gets more from
// memory in two streams than in one.
func (s isa) scan(probes, streams int) {
	asm.TEXT(fmt.Sprintf("scan%sx%d", s.name, probes), asm.NOSPLIT,
		"func(blocks []byte, next *byte, groups int, extra *float32, probes *struct{}, half, nextHalf int)")
	k := s.scanner(probes)
	k.block, k.done = base("blocks"), counter()
	k.ahead = func() (first, apart reg.Register) { return k.streamsAhead(streams) }
	k.secondDone = func() reg.Register {
		done := param("half")
		asm.LEAQ(indexed(k.done, done, 2, 0), done)
		return done
	}
	steps := func(end reg.Register, blocks int) {
		loop(k.block, end, k.size, func() {
			k.step(blocks)
			asm.ADDQ(op.U8(2), k.done)
		})
	}

	k.apart = length("blocks")
	if streams == 2 {
		end := asm.GP64()
		asm.LEAQ(indexed(k.block, k.apart, 1, 0), end)
		k.apart = k.bytesIn("half")
		asm.SUBQ(k.apart, end)
		steps(end, 2)
	}
	end := base("blocks")
	asm.ADDQ(k.apart, end)
	steps(end, 1)
	finish()
}

// rescan emits kernel.Rescan. A step takes two listed blocks, and prefetches those that come lead
// later, or the last.
func (s isa) rescan() {
	asm.TEXT("rescan"+s.name, asm.NOSPLIT,
		"func(blocks *byte, list []uint32, lead, groups int, extra *float32, probes *struct{})")
	k := s.scanner(1)
	k.adds = true
	list, last, i := base("list"), length("list"), counter()
	asm.DECQ(last)
	listed := func(position reg.Register, later int) reg.Register {
		index := asm.GP64()
		asm.LEAQ(at(position, later), index)
		asm.CMPQ(index, last)
		asm.CMOVQHI(last, index)
		asm.MOVLQZX(indexed(list, index, 4, 0), index)
		return index
	}
	pair := func(position reg.Register) (block, apart reg.Register) {
		block, apart = listed(position, 0), listed(position, 1)
		asm.SUBQ(block, apart)
		asm.IMULQ(k.size, apart)
		asm.IMULQ(k.size, block)
		asm.ADDQ(address(asm.Param("blocks")), block)
		return block, apart
	}
	maskBytes := func(later int) reg.Register {
		index := listed(i, later)
		asm.ADDQ(index, index)
		return index
	}
	k.ahead = func() (first, apart reg.Register) {
		position := param("lead")
		asm.ADDQ(i, position)
		return pair(position)
	}
	k.secondDone = func() reg.Register { return maskBytes(1) }
	steps := func(end op.Op, blocks int) {
		loop(i, end, op.U8(blocks), func() {
			k.block, k.apart = pair(i)
			k.done = maskBytes(0)
			k.step(blocks)
		})
	}
	steps(last, 2)
	steps(address(asm.Param("list").Len()), 1)
	finish()
}

func (s isa) scanner(probes int) *scanner {
	k := &scanner{isa: s, size: param("groups"), probe: param("probes")}
	asm.ADDQ(op.U8(sideLines), k.size)
	asm.SHLQ(op.U8(6), k.size)
	for i := range probes {
		k.codes = append(k.codes, asm.GP64())
		asm.MOVQ(k.field(i, probeCode), k.codes[i])
	}
	k.lowNibbles, k.highHalf = s.constant(0x0F0F0F0F), s.constant(0xFFFF0000)
	return k
}

type scanner struct {
	isa
	adds bool // to the bounds that are there
	// ahead returns where to prefetch, and how far from there a second stream does, if there is one.
	ahead func() (first, apart reg.Register)
	// secondDone is like done, for the second block of a step.
	secondDone func() reg.Register

	block, size, probe   reg.Register
	apart                reg.Register // bytes from this block to the second of its step
	done                 reg.Register // bytes of mask before this block
	codes                []reg.Register
	lowNibbles, highHalf reg.VecVirtual
}

func (k *scanner) field(probe, offset int) op.Mem { return at(k.probe, probe*probeBytes+offset) }

// bytesIn returns the size of as many blocks as an argument says.
func (k *scanner) bytesIn(argument string) reg.Register {
	blocks := param(argument)
	asm.IMULQ(k.size, blocks)
	return blocks
}

// locate returns the block of a step that its part-th register's worth of a line is in, and the
// offset in that line.
func (k *scanner) locate(part int) (block, offset int) {
	return part * k.bytes / lineBytes, part * k.bytes % lineBytes
}

// part addresses a part of the line that lies offset bytes past line.
func (k *scanner) part(line reg.Register, offset, part int) op.Mem {
	block, within := k.locate(part)
	if block == 0 {
		return at(line, offset+within)
	}
	return indexed(line, k.apart, 1, offset+within)
}

// step scans k.block, and with two blocks the one that lies k.apart from it.
func (k *scanner) step(blocks int) {
	parts := make([]int, blocks*lineBytes/k.bytes)
	for i := range parts {
		parts[i] = i
	}
	levelDots := k.wordDots
	if k.bytes == avx512.bytes {
		levelDots = k.vnniDots
	}
	dots := levelDots(len(parts))
	for parts := range slices.Chunk(parts, 2) { // the side data of more would not fit in the registers
		k.bound(parts, dots)
	}
}

// bound turns the parts' dot products into bounds and masks.
func (k *scanner) bound(parts []int, dots probeDots) {
	var norms, steps, errs, rests []reg.VecVirtual
	for _, part := range parts {
		norm, step := k.halves(k.part(k.block, 0, part), k.highHalf)
		err, rest := k.halves(k.part(k.block, lineBytes, part), k.highHalf)
		norms, steps, errs, rests = append(norms, norm), append(steps, step), append(errs, err), append(rests, rest)
	}
	places := k.places(parts)
	for probe := range k.codes {
		// The dot products are ready last, so they join last.
		var bounds []reg.VecVirtual
		for range parts {
			bounds = append(bounds, k.broadcast(k.field(probe, probeConst)))
		}
		add := func(field int, side []reg.VecVirtual) {
			v := k.broadcast(k.field(probe, field))
			for i, bound := range bounds {
				asm.VFMADD231PS(v, side[i], bound)
			}
		}
		add(probeNorm, norms)
		add(probeError, errs)
		add(probeRest, rests)
		step := k.broadcast(k.field(probe, probeStep))
		for i, part := range parts {
			dot := dots(probe, part)
			asm.VCVTDQ2PS(dot, dot)
			asm.VMULPS(step, dot, dot)
			asm.VFMADD231PS(dot, steps[i], bounds[i])
		}
		k.compare(probe, bounds, places)
	}
}

// A place is where a part's samples are among all those of a scan.
type place struct {
	maskBytes, samples reg.Register // before the part's block
	offset             int          // of the part, in a line
}

func (p place) float(array reg.Register) op.Mem { return indexed(array, p.samples, 4, p.offset) }
func (p place) mask(array reg.Register) op.Mem  { return indexed(array, p.maskBytes, 1, p.offset/32) }

func (k *scanner) places(parts []int) (places []place) {
	var p place
	for _, part := range parts {
		var block int
		if block, p.offset = k.locate(part); p.offset == 0 {
			if p.maskBytes, p.samples = k.done, asm.GP64(); block == 1 {
				p.maskBytes = k.secondDone()
			}
			asm.IMUL3Q(op.U8(8), p.maskBytes, p.samples)
		}
		places = append(places, p)
	}
	return places
}

// compare stores a probe's bounds, and their masks.
func (k *scanner) compare(probe int, bounds []reg.VecVirtual, places []place) {
	pointer := asm.GP64()
	asm.MOVQ(k.field(probe, probeBounds), pointer)
	for i, bound := range bounds {
		if k.adds {
			asm.VADDPS(places[i].float(pointer), bound, bound)
		}
		asm.VMOVUPS(bound, places[i].float(pointer))
	}
	floor := k.broadcast(k.field(probe, probeFloor))
	store := func(limits ...reg.VecVirtual) {
		asm.MOVQ(k.field(probe, probeMasks), pointer)
		for i, bound := range bounds {
			k.storeMask(bound, limits[i], places[i].mask(pointer))
		}
	}
	plain, end := newLabel("plain"), newLabel("compared")
	asm.MOVQ(address(asm.Param("extra")), pointer)
	asm.TESTQ(pointer, pointer)
	asm.JZ(op.LabelRef(plain))
	var limits []reg.VecVirtual
	for _, p := range places {
		limit := k.broadcast(k.field(probe, probeBase))
		asm.VADDPS(p.float(pointer), limit, limit)
		asm.VMAXPS(floor, limit, limit)
		limits = append(limits, limit)
	}
	store(limits...)
	asm.JMP(op.LabelRef(end))
	asm.Label(plain)
	store(floor, floor)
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

// streamsAhead stays scanAhead bytes past this step's blocks. Past the end of its own blocks, each
// stream counts on into its share of next.
func (k *scanner) streamsAhead(streams int) (first, apart reg.Register) {
	if streams == 2 {
		apart = k.bytesIn("nextHalf")
	}
	first, beyond := asm.GP64(), asm.GP64()
	asm.LEAQ(indexed(k.block, k.size, 1, scanAhead/streams), first)
	asm.MOVQ(first, beyond)
	asm.SUBQ(address(asm.Param("blocks").Base()), beyond)
	asm.SUBQ(k.apart, beyond)
	asm.LEAQ(indexed(param("next"), beyond, 1, 0), beyond)
	asm.CMOVQCC(beyond, first) // the last subtraction did not borrow
	if streams == 2 {
		asm.CMOVQCS(k.apart, apart)
	}
	return first, apart
}
