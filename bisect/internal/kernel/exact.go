package kernel

// The sums in this file define every reported distance, so their order is fixed: term i goes to
// partial sum i mod 16, and those are then added pairwise. The float64 conversions around products
// stop the compiler from fusing a multiply with an add. Vectors need no padding.

// ExactSquares returns Σ (a·scaleA − b·scaleB)² in float64.
func ExactSquares(a, b []float32, scaleA, scaleB float64) float64 {
	whole := len(a) / Lanes * Lanes
	b = b[:len(a)]
	sums := active.exactSquares(a[:whole], b, scaleA, scaleB)
	addSquares(&sums, a[whole:], b[whole:], scaleA, scaleB)
	return total(&sums)
}

// ExactDot returns Σ a·b in float64.
func ExactDot(a, b []float32) float64 {
	whole := len(a) / Lanes * Lanes
	b = b[:len(a)]
	sums := active.exactDot(a[:whole], b)
	addProducts(&sums, a[whole:], b[whole:])
	return total(&sums)
}

func exactSquaresGo(a, b []float32, scaleA, scaleB float64) (sums [Lanes]float64) {
	addSquares(&sums, a, b, scaleA, scaleB)
	return sums
}

func exactDotGo(a, b []float32) (sums [Lanes]float64) {
	addProducts(&sums, a, b)
	return sums
}

func addSquares(sums *[Lanes]float64, a, b []float32, scaleA, scaleB float64) {
	for i := range a {
		d := float64(float64(a[i])*scaleA) - float64(float64(b[i])*scaleB)
		sums[i%Lanes] += float64(d * d)
	}
}

func addProducts(sums *[Lanes]float64, a, b []float32) {
	for i := range a {
		sums[i%Lanes] += float64(float64(a[i]) * float64(b[i]))
	}
}

func total(s *[Lanes]float64) float64 {
	quarter := func(i int) float64 { return (s[i] + s[i+8]) + (s[i+4] + s[i+12]) }
	return (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}
