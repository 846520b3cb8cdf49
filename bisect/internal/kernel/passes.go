//go:build amd64

package kernel

// Assembly kernels take a fixed number of vectors or probes in one pass over their data. The
// functions here serve any number: as many wide passes as fit, then single ones.

type (
	panelPass func(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
	scanPass  func(blocks []byte, groups int, extra *float32, extraStep int, probes *Probe)
)

func panelsBy(width int, wide, single panelPass) panelFunc {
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

var noExtra [Lanes]float32

func scansBy(width int, wide, single scanPass) func([]byte, int, int, []float32, []Probe) {
	return func(blocks []byte, groups, _ int, extra []float32, probes []Probe) {
		first, step := &noExtra[0], 0
		if extra != nil {
			first, step = &extra[0], lineBytes
		}
		for ; len(probes) >= width; probes = probes[width:] {
			wide(blocks, groups, first, step, &probes[0])
		}
		for i := range probes {
			single(blocks, groups, first, step, &probes[i])
		}
	}
}
