//go:build amd64 || arm64

package kernel

import "unsafe"

// Assembly kernels take a fixed number of vectors or probes in one pass over their data. The
// functions here serve any number: as many wide passes as fit, then single ones.

type (
	panelPass  func(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
	scanPass   func(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
	rescanPass func(blocks *byte, list []uint32, lead, groups int, extra *float32, probes *Probe)
)

func panelsBy(wide, single panelPass) panelFunc {
	const width = 4
	return func(dst []float32, dstStride int, panel, xs []float32, xStride, n int) {
		i := 0
		for ; i+width <= n; i += width {
			wide(&dst[i*dstStride], dstStride, panel, &xs[i*xStride], xStride)
		}
		for ; i < n; i++ {
			single(&dst[i*dstStride], dstStride, panel, &xs[i*xStride], xStride)
		}
	}
}

func scansBy(wide, single scanPass) scanFunc {
	return func(blocks, next []byte, groups, n int, extra []float32, probes []Probe) {
		half, nextHalf := (Pad(n)/Lanes+1)/2, (len(next)/BlockBytes(groups)+1)/2
		for ; len(probes) >= ProbesPerPass; probes = probes[ProbesPerPass:] {
			wide(blocks, unsafe.SliceData(next), groups, unsafe.SliceData(extra), &probes[0], half, nextHalf)
		}
		for i := range probes {
			single(blocks, unsafe.SliceData(next), groups, unsafe.SliceData(extra), &probes[i], half, nextHalf)
		}
	}
}

func rescanBy(pass rescanPass) rescanFunc {
	return func(blocks []byte, list []uint32, groups, _ int, extra []float32, p *Probe) {
		pass(&blocks[0], list, rescanLead(groups), groups, unsafe.SliceData(extra), p)
	}
}
