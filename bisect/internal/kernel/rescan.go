package kernel

import "slices"

type rescanFunc func(blocks []byte, list []uint32, groups, n int, extra []float32, p *Probe)

// KeptBlocks returns, in buffer, the blocks that have a bit set in masks. It starts fetching the
// first few from blocks, for [Rescan].
func KeptBlocks(buffer []uint32, masks []uint64, blocks []byte, groups int) []uint32 {
	const perMask = 64 / Lanes
	list, n := slices.Grow(buffer[:0], perMask*len(masks))[:perMask*len(masks)], 0
	for i, mask := range masks {
		if mask == 0 {
			continue
		}
		for j := range perMask { // without a branch, since this one could not be predicted
			list[n] = uint32(perMask*i + j)
			n += int(mask&(1<<Lanes-1)+(1<<Lanes-1)) >> Lanes
			mask >>= Lanes
		}
	}
	Prefetch(blocks, BlockBytes(groups), list[:min(n, rescanLead(groups))])
	return list[:n]
}

// rescanLead is how many blocks ahead a rescan prefetches. A step may take two.
func rescanLead(groups int) int { return max(2, 1+2048/BlockBytes(groups)) }

// Rescan follows a [Scan] of n samples with more of their codes, which are in blocks. In the blocks
// that list names, at least one and in ascending order, it adds the probe's bounds to those that the
// scan left in it, and keeps samples by the sums.
func Rescan(blocks []byte, list []uint32, groups, n int, extra []float32, p *Probe) {
	p.checkRoom(groups, n, extra)
	_ = p.Bounds[:Pad(n)][list[len(list)-1]*Lanes]
	active.rescan(blocks[:Pad(n)/Lanes*BlockBytes(groups)], list, groups, n, extra, p)
	p.keepFirst(n)
}

func rescanGo(blocks []byte, list []uint32, groups, n int, extra []float32, p *Probe) {
	for _, block := range list {
		start := int(block) * Lanes
		for i := start; i < min(start+Lanes, n); i++ {
			p.settle(i, p.Bounds[i]+p.bound(blocks, groups, i), extra)
		}
	}
}
