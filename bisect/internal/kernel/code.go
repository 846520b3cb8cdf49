package kernel

import (
	"math"
	"unsafe"
)

// Offset sets dst to a − b, and returns the largest magnitude in it and its sum of squares.
func Offset(dst, a, b []float32) (largest, squares float32) {
	return active.offset(dst, a[:len(dst)], b[:len(dst)])
}

func offsetGo(dst, a, b []float32) (largest, squares float32) {
	for i := range dst {
		d := a[i] - b[i]
		dst[i] = d
		largest = max(largest, d, -d)
		squares += d * d
	}
	return largest, squares
}

// Sums describes how [Quantize] turned numbers t into levels z.
type Sums struct {
	Levels  float32 // Σ z
	Squares float32 // Σ z²
	Product float32 // Σ z·t
	Error   float32 // Σ (t − z)²
}

// Quantize rounds each t = v·scale + bias to the nearest whole level from low to high.
func Quantize(dst []byte, v []float32, scale, bias, low, high float32) Sums {
	return active.quantize(dst[:len(v)], v, scale, bias, low, high)
}

func quantizeGo(dst []byte, v []float32, scale, bias, low, high float32) (s Sums) {
	for i, x := range v {
		t := x*scale + bias
		z := float32(math.RoundToEven(float64(min(max(t, low), high))))
		dst[i] = byte(int8(z))
		s.Levels += z
		s.Squares += z * z
		s.Product += z * t
		s.Error += (t - z) * (t - z)
	}
	return s
}

// WordOffset sets dst to (a − b)·scale, rounded to whole numbers that must fit it.
func WordOffset(dst []int16, a, b []float32, scale float32) {
	active.wordOffset(dst, a[:len(dst)], b[:len(dst)], scale)
}

func wordOffsetGo(dst []int16, a, b []float32, scale float32) {
	for i := range dst {
		dst[i] = int16(math.RoundToEven(float64((a[i] - b[i]) * scale)))
	}
}

// CodeDots writes the dot product of v with each of the listed rows of codes. Rows lie stride
// apart, and every listed one must lie within codes.
func CodeDots(dst []int32, codes []byte, stride int, rows []uint32, v []int16) {
	active.codeDots(dst[:len(rows)], codes, stride, rows, v)
}

func codeDotsGo(dst []int32, codes []byte, stride int, rows []uint32, v []int16) {
	for i, row := range rows {
		var sum int32
		for j, z := range codes[int(row)*stride:][:len(v)] {
			sum += int32(int8(z)) * int32(v[j])
		}
		dst[i] = sum
	}
}

// Prefetch asks the CPU to start loading the listed rows of codes.
func Prefetch(codes []byte, stride int, rows []uint32) { active.prefetch(codes, stride, rows) }

var firstRow = []uint32{0}

// PrefetchFloats asks the CPU to start loading v.
func PrefetchFloats(v []float32) {
	Prefetch(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), 4*len(v)), 4*len(v), firstRow)
}
