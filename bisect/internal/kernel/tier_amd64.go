package kernel

import "golang.org/x/sys/cpu"

func assemblyTiers() []Tier {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	avx2 := Tier{
		Name:         "avx2",
		dots:         panelsBy(dotsAVX2x4, dotsAVX2x1),
		distances:    panelsBy(distancesAVX2x4, distancesAVX2x1),
		offset:       offsetAVX2,
		quantize:     quantizeAVX2,
		scan:         scansBy(scanAVX2x4, scanAVX2x1),
		rescan:       rescanBy(rescanAVX2),
		wordOffset:   wordOffsetAVX2,
		codeDots:     codeDotsAVX2,
		prefetch:     prefetchRows,
		least:        leastAVX2,
		lower:        lowerAVX2,
		exactSquares: exactSquaresAVX2,
		exactDot:     exactDotAVX2,
		raise:        raiseAVX2,
	}
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512BW || !cpu.X86.HasAVX512DQ || !cpu.X86.HasAVX512VL || !cpu.X86.HasAVX512VNNI {
		return []Tier{avx2}
	}
	avx512 := avx2
	avx512.Name = "avx512"
	avx512.dots = panelsBy(dotsAVX512x4, dotsAVX512x1)
	avx512.distances = panelsBy(distancesAVX512x4, distancesAVX512x1)
	avx512.offset = offsetAVX512
	avx512.quantize = quantizeAVX512
	avx512.scan = scansBy(scanAVX512x4, scanAVX512x1)
	avx512.rescan = rescanBy(rescanAVX512)
	avx512.wordOffset = wordOffsetAVX512
	avx512.codeDots = codeDotsAVX512
	avx512.raise = raiseAVX512
	return []Tier{avx512, avx2}
}

// A name ending in xN takes N vectors or probes at once.

func dotsAVX2x1(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func dotsAVX2x4(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func dotsAVX512x1(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func dotsAVX512x4(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func distancesAVX2x1(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func distancesAVX2x4(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func distancesAVX512x1(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)
func distancesAVX512x4(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)

func scanAVX2x1(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
func scanAVX2x4(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
func scanAVX512x1(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
func scanAVX512x4(blocks []byte, next *byte, groups int, extra *float32, probes *Probe, half, nextHalf int)
func rescanAVX2(blocks *byte, list []uint32, lead, groups int, extra *float32, probes *Probe)
func rescanAVX512(blocks *byte, list []uint32, lead, groups int, extra *float32, probes *Probe)

func offsetAVX2(dst, a, b []float32) (largest, squares float32)
func offsetAVX512(dst, a, b []float32) (largest, squares float32)
func quantizeAVX2(dst []byte, v []float32, scale, bias, low, high float32) (sums Sums)
func quantizeAVX512(dst []byte, v []float32, scale, bias, low, high float32) (sums Sums)
func wordOffsetAVX2(dst []int16, a, b []float32, scale float32)
func wordOffsetAVX512(dst []int16, a, b []float32, scale float32)
func codeDotsAVX2(dst []int32, codes []byte, stride int, rows []uint32, v []int16)
func codeDotsAVX512(dst []int32, codes []byte, stride int, rows []uint32, v []int16)
func prefetchRows(codes []byte, stride int, rows []uint32)

func leastAVX2(v []float32) (least float32)
func lowerAVX2(dst, v []float32, scale, offset float32)

func exactSquaresAVX2(a, b []float32, scaleA, scaleB float64) (sums [Lanes]float64)
func exactDotAVX2(a, b []float32) (sums [Lanes]float64)

func raiseAVX2(lower, toY, toX []float32, next *float32, p *Pivot) (least float32)
func raiseAVX512(lower, toY, toX []float32, next *float32, p *Pivot) (least float32)
