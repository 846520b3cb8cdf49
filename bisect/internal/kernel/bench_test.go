package kernel

import (
	"fmt"
	"testing"
)

// These run from the cache, and so show the cost of the arithmetic alone.

func BenchmarkCodeDots(b *testing.B) {
	const n, stride = 768, 780
	codes, v, rows := make([]byte, 16*stride), make([]int16, n), []uint32{1, 3, 5, 7, 8, 10, 12, 15}
	dots := make([]int32, len(rows))
	b.SetBytes(int64(len(rows) * n))
	for b.Loop() {
		CodeDots(dots, codes, stride, rows, v)
	}
}

func BenchmarkScan(b *testing.B) {
	const n = 512
	for _, groups := range []int{4, 13} {
		blocks := make([]byte, n/Lanes*BlockBytes(groups))
		for _, count := range []int{1, ProbesPerPass} {
			b.Run(fmt.Sprint(groups, " groups ", count, " probes"), func(b *testing.B) {
				probes := make([]Probe, count)
				for i := range probes {
					probes[i] = Probe{Code: make([]byte, groups*GroupLevels), Masks: make([]uint64, n/64), Bounds: make([]float32, n)}
				}
				b.SetBytes(int64(count * len(blocks)))
				for b.Loop() {
					Scan(blocks, blocks, groups, n, nil, probes)
				}
			})
		}
	}
}

func BenchmarkMatrix(b *testing.B) {
	const rows, cols, n = 256, 768, 32
	m := NewMatrix(make([]float32, rows*cols), rows, cols, cols)
	xs, dst := make([]float32, n*cols), make([]float32, n*m.Stride())
	for name, apply := range map[string]func(dst, xs []float32, n, stride int){"dots": m.Dots, "distances": m.SquaredDistances} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				apply(dst, xs, n, cols)
			}
			b.ReportMetric(float64(b.N)*rows*cols*n/float64(b.Elapsed().Nanoseconds()), "products/ns")
		})
	}
}

func BenchmarkRescan(b *testing.B) {
	const n, groups = 512, 24
	blocks, list := make([]byte, n/Lanes*BlockBytes(groups)), []uint32{0, 1, 3, 6, 7, 8, 12, 13, 15, 19, 20, 22, 26, 27, 30}
	p := Probe{Code: make([]byte, groups*GroupLevels), Masks: make([]uint64, n/64), Bounds: make([]float32, n)}
	b.SetBytes(int64(len(list) * BlockBytes(groups)))
	for b.Loop() {
		Rescan(blocks, list, groups, n, nil, &p)
	}
}
