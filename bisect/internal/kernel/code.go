package kernel

import "math"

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

// CodeDots writes the dot product of v with each of the listed rows of codes. Rows lie stride
// apart, and every listed one must lie within codes.
func CodeDots(dst []float32, codes []byte, stride int, rows []uint32, v []float32) {
	active.codeDots(dst[:len(rows)], codes, stride, rows, v)
}

func codeDotsGo(dst []float32, codes []byte, stride int, rows []uint32, v []float32) {
	for i, row := range rows {
		code := codes[int(row)*stride:][:len(v)]
		var s0, s1, s2, s3 float32
		for j := 0; j < len(v); j += 4 {
			c, x := (*[4]byte)(code[j:]), (*[4]float32)(v[j:])
			s0, s1 = s0+float32(int8(c[0]))*x[0], s1+float32(int8(c[1]))*x[1]
			s2, s3 = s2+float32(int8(c[2]))*x[2], s3+float32(int8(c[3]))*x[3]
		}
		dst[i] = s0 + s1 + s2 + s3
	}
}

// Prefetch asks the CPU to start loading the listed rows of codes.
func Prefetch(codes []byte, stride int, rows []uint32) { active.prefetch(codes, stride, rows) }
