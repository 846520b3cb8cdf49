package main

import (
	"slices"
	"sync"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A probeDots yields, for a part of a step, a probe's offset plus its dot product with the levels.
type probeDots func(probe, part int) reg.VecVirtual

// A groupCursor goes through the lines of levels in a step's blocks.
type groupCursor struct {
	line, group  reg.Register
	ahead, apart reg.Register // what to prefetch; apart is nil with one stream
}

func (k *scanner) firstGroup() (c groupCursor) {
	c.ahead, c.apart = k.ahead()
	c.line, c.group = asm.GP64(), counter()
	c.prefetch(sideLines)
	asm.LEAQ(at(k.block, sideLines*lineBytes), c.line)
	return c
}

// prefetch keeps pace with the reading of that many lines of each block.
func (c groupCursor) prefetch(lines int) {
	for i := range lines {
		asm.PREFETCHT0(at(c.ahead, i*lineBytes))
		if c.apart != nil {
			asm.PREFETCHT0(indexed(c.ahead, c.apart, 1, i*lineBytes))
		}
	}
	asm.ADDQ(op.U32(lines*lineBytes), c.ahead)
}

// until emits body for as many groups at a time as given, while the first of them is before end.
func (c groupCursor) until(end op.Op, groups int, body func()) {
	loop(c.group, end, op.U8(groups), func() {
		c.prefetch(groups)
		body()
		asm.ADDQ(op.U32(groups*lineBytes), c.line)
	})
}

// vnniDots multiplies high nibbles where they stand, and shifts their sum once.
func (k *scanner) vnniDots(parts int) probeDots {
	sums, highSums := make([][]reg.VecVirtual, len(k.codes)), make([][]reg.VecVirtual, len(k.codes))
	for i := range sums {
		for range parts {
			sums[i] = append(sums[i], k.broadcast(k.field(i, probeOffset)))
		}
		highSums[i] = k.zeros(parts)
	}
	c := k.firstGroup()
	c.until(address(asm.Param("groups")), 1, func() {
		var lows, highs []reg.VecVirtual
		for part := range parts {
			low, high := k.vec(), k.load(k.part(c.line, 0, part))
			asm.VANDPS(k.lowNibbles, high, low)
			asm.VANDNPS(high, k.lowNibbles, high)
			lows, highs = append(lows, low), append(highs, high)
		}
		for i, code := range k.codes {
			first, second := k.broadcast(indexed(code, c.group, 8, 0)), k.broadcast(indexed(code, c.group, 8, 4))
			for part, sum := range sums[i] {
				asm.VPDPBUSD(first, lows[part], sum)
				asm.VPDPBUSD(second, highs[part], highSums[i][part])
			}
		}
	})
	for i := range highSums {
		for part, high := range highSums[i] {
			asm.VPSRAD(op.U8(4), high, high)
			asm.VPADDD(high, sums[i][part], sums[i][part])
		}
	}
	return func(probe, part int) reg.VecVirtual { return sums[probe][part] }
}

// groupsPerWord is how many groups a 16-bit sum can take: each adds four products of up to 15 × 127.
const groupsPerWord = 4

// wordDots sums in 16 bits for as long as it can. That takes all the registers, so the 32-bit sums
// wait on the stack.
func (k *scanner) wordDots(parts int) probeDots {
	sums, stack := make([]op.Mem, len(k.codes)*parts), asm.GP64()
	asm.LEAQ(asm.AllocLocal((len(sums)+1)*k.bytes).Offset(k.bytes), stack)
	asm.ANDQ(op.I8(-k.bytes), stack)
	for i := range sums {
		sums[i] = at(stack, i*k.bytes)
		asm.VMOVUPS(k.broadcast(k.field(i/parts, probeOffset)), sums[i])
	}
	c := k.firstGroup()
	add := func(groups int) func() {
		return func() {
			words, ones := k.words(c, groups, parts), k.broadcast(wordOnes())
			for i, v := range slices.Concat(words...) {
				asm.VPMADDWD(ones, v, v)
				asm.VPADDD(sums[i], v, v)
				asm.VMOVUPS(v, sums[i])
			}
		}
	}
	whole := param("groups")
	asm.ANDQ(op.I8(-groupsPerWord), whole)
	c.until(whole, groupsPerWord, add(groupsPerWord))
	c.until(address(asm.Param("groups")), 1, add(1))
	return func(probe, part int) reg.VecVirtual { return k.load(sums[probe*parts+part]) }
}

var wordOnes = sync.OnceValue(func() op.Mem { return asm.ConstData("wordOnes", op.U32(0x00010001)) })

// words returns, for each probe and part, the 16-bit sums over the next groups.
func (k *scanner) words(c groupCursor, groups, parts int) [][]reg.VecVirtual {
	words := make([][]reg.VecVirtual, len(k.codes))
	pairs := make([]reg.VecVirtual, parts)
	for half := range 2 * groups {
		levels := make([]reg.VecVirtual, parts)
		for part := range parts {
			if half%2 == 0 {
				pairs[part], levels[part] = k.load(k.part(c.line, half/2*lineBytes, part)), k.vec()
			} else {
				asm.VPSRLW(op.U8(4), pairs[part], pairs[part])
				levels[part] = pairs[part]
			}
			asm.VPAND(k.lowNibbles, pairs[part], levels[part])
		}
		for i, code := range k.codes {
			numbers := k.broadcast(indexed(code, c.group, 8, 4*half))
			products := make([]reg.VecVirtual, parts)
			for part := range parts {
				products[part] = k.vec()
				asm.VPMADDUBSW(numbers, levels[part], products[part])
			}
			if half == 0 {
				words[i] = products
				continue
			}
			for part, sum := range words[i] { // an add right after its product tends to take a multiplier's port
				asm.VPADDW(products[part], sum, sum)
			}
		}
	}
	return words
}
