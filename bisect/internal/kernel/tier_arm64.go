package kernel

import "golang.org/x/sys/cpu"

// Every arm64 CPU has NEON. Only the scan needs the dot-product extension.
func assemblyTiers() []Tier {
	neon := portable
	neon.Name = "neon"
	neon.dots = panelsBy(dotsNEONx4, dotsNEONx1)
	neon.distances = panelsBy(distancesNEONx4, distancesNEONx1)
	neon.offset = offsetNEON
	neon.quantize = quantizeNEON
	neon.wordOffset = wordOffsetNEON
	neon.codeDots = codeDotsNEON
	neon.prefetch = prefetchRows
	neon.exactSquares = exactSquaresNEON
	neon.exactDot = exactDotNEON
	if cpu.ARM64.HasASIMDDP {
		neon.Name = "neon-dot"
		neon.scan = scansBy(scanNEONx4, scanNEONx1)
		neon.rescan = rescanBy(rescanNEON)
	}
	return []Tier{neon}
}

// A name ending in xN takes N vectors or probes at once.

func dotsNEONx1(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func dotsNEONx4(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func distancesNEONx1(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func distancesNEONx4(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)

func scanNEONx1(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
func scanNEONx4(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
func rescanNEON(blocks *byte, list []uint32, lead, groups int, extra *float32, probes *Probe)

func offsetNEON(dst, a, b []float32) (largest, squares float32)
func quantizeNEON(dst []byte, v []float32, scale, bias, low, high float32) (sums Sums)
func wordOffsetNEON(dst []int16, a, b []float32, scale float32)
func codeDotsNEON(dst []int32, codes []byte, stride int, rows []uint32, v []int16)
func prefetchRows(codes []byte, stride int, rows []uint32)

func exactSquaresNEON(a, b []float32, scaleA, scaleB float64) (sums [Lanes]float64)
func exactDotNEON(a, b []float32) (sums [Lanes]float64)
