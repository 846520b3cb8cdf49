package kernel

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// eachTier runs a test on every tier that this CPU has, with the same random numbers.
func eachTier(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	for _, tier := range Tiers() {
		t.Run(tier.Name, func(t *testing.T) {
			defer Use(Use(tier))
			test(t, rand.New(rand.NewPCG(1, 2)))
		})
	}
}

// guarded returns n zeros at a random alignment, and fails the test if their surroundings change.
func guarded[T byte | int16 | int32 | uint64 | float32](t *testing.T, rng *rand.Rand, n int) []T {
	const guard = 77
	start := 1 + rng.IntN(Lanes)
	all := slices.Repeat([]T{guard}, start+n+4*Lanes)
	t.Cleanup(func() {
		for i, v := range all {
			if (i < start || i >= start+n) && v != guard {
				t.Fatalf("a kernel wrote %v at %d, outside its %d results", v, i-start, n)
			}
		}
	})
	clear(all[start : start+n])
	return all[start : start+n : start+n]
}

func normals(t *testing.T, rng *rand.Rand, n int) []float32 {
	v := guarded[float32](t, rng, n)
	for i := range v {
		v[i] = float32(rng.NormFloat64())
	}
	return v
}

func codes(rng *rand.Rand, n, low, high int) []byte {
	z := make([]byte, n)
	for i := range z {
		z[i] = byte(low + rng.IntN(high-low+1))
	}
	return z
}

func level(b byte) float64 { return float64(int8(b)) }

// sum returns Σ term(i) and the rounding that a float32 version of it may show.
func sum(n int, term func(i int) float64) (total, tolerance float64) {
	for i := range n {
		total += term(i)
		tolerance += math.Abs(term(i))
	}
	return total, tolerance * float64(n+4) * 0x1p-24
}

func expectSum(t *testing.T, what string, got float32, n int, term func(i int) float64) {
	t.Helper()
	if want, tolerance := sum(n, term); !(math.Abs(float64(got)-want) <= tolerance) {
		t.Fatalf("%s over %d numbers = %v, want %v", what, n, got, want)
	}
}

func TestMatrix(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for range 30 {
			rows, cols, n := 1+rng.IntN(140), 1+rng.IntN(70), 1+rng.IntN(10)
			stride := cols + rng.IntN(5)
			data, xs := normals(t, rng, rows*stride), normals(t, rng, n*stride)
			m := NewMatrix(data, rows, cols, stride)
			dots, distances := guarded[float32](t, rng, n*m.Stride()), guarded[float32](t, rng, n*m.Stride())
			m.Dots(dots, xs, n, stride)
			m.SquaredDistances(distances, xs, n, stride)
			for i := range n {
				for r := range rows {
					x, row := xs[i*stride:], data[r*stride:]
					expectSum(t, "dot", dots[i*m.Stride()+r], cols, func(c int) float64 { return float64(x[c]) * float64(row[c]) })
					expectSum(t, "distance", distances[i*m.Stride()+r], cols, func(c int) float64 {
						return math.Pow(float64(x[c])-float64(row[c]), 2)
					})
				}
			}
		}
	})
}

func TestOffsetAndQuantize(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for n := Lanes; n < 300; n += Lanes {
			a, b, v := normals(t, rng, n), normals(t, rng, n), guarded[float32](t, rng, n)
			largest, squares := Offset(v, a, b)
			if want := max(slices.Max(v), -slices.Min(v)); largest != want {
				t.Fatalf("largest = %v, want %v", largest, want)
			}
			expectSum(t, "squares", squares, n, func(i int) float64 { return math.Pow(float64(a[i]-b[i]), 2) })

			z := guarded[byte](t, rng, n)
			sums := Quantize(z, v, 64, 0.5, -127, 100)
			exact := func(i int) float64 { return float64(v[i]*64 + 0.5) }
			for i := range z {
				if want := math.RoundToEven(min(max(exact(i), -127), 100)); v[i] != a[i]-b[i] || level(z[i]) != want {
					t.Fatalf("%v − %v gave %v and level %d, want level %v", a[i], b[i], v[i], z[i], want)
				}
			}
			expectSum(t, "Levels", sums.Levels, n, func(i int) float64 { return level(z[i]) })
			expectSum(t, "Squares", sums.Squares, n, func(i int) float64 { return level(z[i]) * level(z[i]) })
			expectSum(t, "Product", sums.Product, n, func(i int) float64 { return level(z[i]) * exact(i) })
			expectSum(t, "Error", sums.Error, n, func(i int) float64 { return math.Pow(exact(i)-level(z[i]), 2) })
		}
	})
}

func TestWordOffsetAndCodeDots(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for n := Lanes; n < 300; n += Lanes {
			stride := n + rng.IntN(20)
			a, b, v := normals(t, rng, n), normals(t, rng, n), guarded[int16](t, rng, n)
			WordOffset(v, a, b, 4000)
			for i := range v {
				if want := math.RoundToEven(float64((a[i] - b[i]) * 4000)); float64(v[i]) != want {
					t.Fatalf("%v − %v gave the word %d, want %v", a[i], b[i], v[i], want)
				}
			}
			z, rows := codes(rng, 9*stride, -127, 127), []uint32{8, 0, 3, 3, 7}[:rng.IntN(6)]
			dots := guarded[int32](t, rng, len(rows))
			Prefetch(z, stride, rows)
			CodeDots(dots, z, stride, rows, v)
			for i, row := range rows {
				if want, _ := sum(n, func(j int) float64 { return level(z[int(row)*stride+j]) * float64(v[j]) }); float64(dots[i]) != want {
					t.Fatalf("dot over %d numbers = %d, want %v", n, dots[i], want)
				}
			}
		}
	})
}

func TestExactSumsHaveTheSameBitsOnEveryTier(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for n := 1; n < 100; n++ {
			a, b := normals(t, rng, n), normals(t, rng, n)
			squares, dots := exactSquaresGo(a, b, 0.3, 1.7), exactDotGo(a, b)
			if got, want := ExactSquares(a, b, 0.3, 1.7), total(&squares); got != want {
				t.Fatalf("squares over %d numbers = %v, want %v", n, got, want)
			}
			if got, want := ExactDot(a, b), total(&dots); got != want {
				t.Fatalf("dot over %d numbers = %v, want %v", n, got, want)
			}
			expectSum(t, "dot", float32(ExactDot(a, b)), n, func(i int) float64 { return float64(a[i]) * float64(b[i]) })
		}
	})
}

func TestATransposedMatrixHasTheColumnsAsRows(t *testing.T) {
	const n = 5
	for _, width := range []int{1, PanelRows, 2*PanelRows + 3} {
		data, flipped := make([]float32, n*width), make([]float32, n*width)
		for i := range data {
			data[i], flipped[i%width*n+i/width] = float32(i+1), float32(i+1)
		}
		if !reflect.DeepEqual(NewTransposed(data, n, width), NewMatrix(flipped, width, n, n)) {
			t.Errorf("wrong at width %d", width)
		}
	}
}
