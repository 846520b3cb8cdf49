package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLeast(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for n := 1; n < 100; n++ {
			if v := normals(t, rng, n); Least(v) != slices.Min(v) {
				t.Fatalf("the least of %v is not %v", v, Least(v))
			}
		}
	})
}

func TestLower(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 100 {
			dst, v := normals(t, rng, n), normals(t, rng, n)
			before := slices.Clone(dst)
			Lower(dst, v, 0.75, 0.125)
			for i, got := range dst {
				if want := min(float64(before[i]), float64(v[i])*0.75-0.125); math.Abs(float64(got)-want) > 1e-6 {
					t.Fatalf("number %d of %d is %v, want %v", i, n, got, want)
				}
			}
		}
	})
}
