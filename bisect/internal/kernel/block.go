package kernel

import (
	"encoding/binary"
	"math"
)

// A block holds the 4-bit codes of [Lanes] samples, so that one instruction advances them all.
// Each line below is 64 bytes: a little-endian 32-bit word for each sample.
//
//	line 0      Side.Norm in the high half, Side.Step in the low (both bfloat16)
//	line 1      Side.Error, Side.Rest
//	line 2 + g  levels 8g to 8g+3 in the bytes' low nibbles, 8g+4 to 8g+7 in the high
const (
	// GroupLevels is how many of a sample's levels share a line.
	GroupLevels = 8
	lineBytes   = 4 * Lanes
	sideLines   = 2
	highHalf    = 0xFFFF_0000
)

// BlockBytes is the size of a block whose codes have the given number of groups.
func BlockBytes(groups int) int { return (sideLines + groups) * lineBytes }

// Side is what a block keeps for a sample besides its levels. A block holds only the upper 16
// bits of each number, so round them first with [Floor16] or [Ceil16].
type Side struct{ Norm, Step, Error, Rest float32 }

// Floor16 rounds a non-negative number down to one that a block holds exactly.
func Floor16(x float32) float32 { return math.Float32frombits(math.Float32bits(x) & highHalf) }

// Ceil16 rounds a non-negative number up to one that a block holds exactly.
func Ceil16(x float32) float32 {
	return math.Float32frombits((math.Float32bits(x) + 0xFFFF) & highHalf)
}

// Pack writes one sample's code in one piece: its word for each line in turn. Levels run from 0 to 15.
func Pack(code []byte, side Side, levels []byte) {
	put := func(line int, word uint32) { binary.LittleEndian.PutUint32(code[4*line:], word) }
	put(0, math.Float32bits(side.Norm)&highHalf|math.Float32bits(side.Step)>>16)
	put(1, math.Float32bits(side.Error)&highHalf|math.Float32bits(side.Rest)>>16)
	for g := range len(levels) / GroupLevels {
		z := binary.LittleEndian.Uint64(levels[g*GroupLevels:])
		put(sideLines+g, uint32(z)|uint32(z>>32)<<4)
	}
}

// SetLane writes a code that [Pack] made into its lane of a block.
func SetLane(block []byte, lane int, code []byte) {
	for line := range len(code) / 4 {
		*(*[4]byte)(block[line*lineBytes+4*lane:]) = [4]byte(code[4*line:])
	}
}

// CopyLanes returns a copy of a block's first n lanes, reading none of the others.
func CopyLanes(block []byte, n int) []byte {
	copied := make([]byte, len(block))
	for line := 0; line < len(block); line += lineBytes {
		copy(copied[line:], block[line:line+4*n])
	}
	return copied
}

// A Probe is one query's part in a [Scan], which gives each sample
//
//	bound = Const + Norm·side.Norm + Step·side.Step·(⟨Code, levels⟩ + Offset) + Error·side.Error + Rest·side.Rest
//
// and keeps it if bound ≤ Floor, or if the scan has extras and bound ≤ Base + the sample's. The
// assembly knows this layout.
type Probe struct {
	Code   []byte
	Masks  []uint64  // receives a bit for each sample kept
	Bounds []float32 // receives every sample's bound

	Offset                         int32
	Norm, Const, Step, Error, Rest float32
	Floor, Base                    float32
}

// ProbesPerPass is how many probes the assembly serves from one read of a block.
const ProbesPerPass = 4

type scanFunc func(blocks, next []byte, groups, n int, extra []float32, probes []Probe)

// Scan runs probes over the first n samples of blocks. extra is nil, or has a number for
// each sample and the capacity for a whole last block. As it nears its end, it starts fetching
// the blocks that will be scanned next.
func Scan(blocks, next []byte, groups, n int, extra []float32, probes []Probe) {
	for i := range probes {
		probes[i].checkRoom(groups, n, extra)
	}
	active.scan(blocks[:Pad(n)/Lanes*BlockBytes(groups)], next, groups, n, extra, probes)
	for i := range probes {
		probes[i].keepFirst(n)
	}
}

// checkRoom panics where the assembly, which checks no bounds, would go astray.
func (p *Probe) checkRoom(groups, n int, extra []float32) {
	_, _, _ = p.Code[groups*GroupLevels-1], p.Masks[(n-1)/64], p.Bounds[Pad(n)-1]
	if extra != nil {
		_ = extra[:Pad(n)]
	}
}

// keepFirst clears the bits of the lanes past the first n samples.
func (p *Probe) keepFirst(n int) { p.Masks[(n-1)/64] &= math.MaxUint64 >> (-n & 63) }

func scanGo(blocks, _ []byte, groups, n int, extra []float32, probes []Probe) {
	for j := range probes {
		p := &probes[j]
		for i := range n {
			p.settle(i, p.bound(blocks, groups, i), extra)
		}
	}
}

// settle records sample i's bound, and whether it is kept.
func (p *Probe) settle(i int, bound float32, extra []float32) {
	p.Bounds[i] = bound
	p.Masks[i/64] &^= 1 << (i % 64)
	if bound <= p.Floor || extra != nil && bound <= p.Base+extra[:i+1][i] {
		p.Masks[i/64] |= 1 << (i % 64)
	}
}

func (p *Probe) bound(blocks []byte, groups, sample int) float32 {
	lines := blocks[sample/Lanes*BlockBytes(groups)+sample%Lanes*4:]
	var dot int32
	for g := range groups {
		z, q := (*[4]byte)(lines[(sideLines+g)*lineBytes:]), (*[GroupLevels]byte)(p.Code[g*GroupLevels:])
		for j, pair := range z {
			dot += int32(pair&15)*int32(int8(q[j])) + int32(pair>>4)*int32(int8(q[j+4]))
		}
	}
	first, second := binary.LittleEndian.Uint32(lines), binary.LittleEndian.Uint32(lines[lineBytes:])
	return p.Const +
		p.Norm*math.Float32frombits(first&highHalf) +
		p.Step*math.Float32frombits(first<<16)*float32(dot+p.Offset) +
		p.Error*math.Float32frombits(second&highHalf) +
		p.Rest*math.Float32frombits(second<<16)
}
