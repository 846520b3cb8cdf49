package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRaise(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		nan, inf := float32(math.NaN()), float32(math.Inf(1))
		for round := range 40 {
			n := 5 + 3*round
			lower, toY, toX := normals(t, rng, n), normals(t, rng, n), normals(t, rng, n)
			for i := range lower {
				toY[i], toX[i] = magnitude(toY[i]), magnitude(toX[i])
			}
			lower[1], toY[2], toX[3], toX[4] = inf, nan, nan, 1e30
			p := Pivot{Distance: rng.Float32(), BallFloor: 1.0 / 64, Scale: 0.7, Position: -rng.Float32(), BisectorFloor: 1.0 / 32}
			p.BallFloor += TableSlack * p.Distance // the caller covers the rounding of its own terms
			p.BisectorFloor -= TableSlack * p.Position
			if round%4 == 0 {
				p.Scale = nan
			}
			before := slices.Clone(lower)
			if least := Raise(lower, toY, toX, &toY[0], &p); least != slices.Min(lower) {
				t.Fatalf("the least of %v is not %v", lower, least)
			}
			for i, got := range lower {
				want, y := float64(before[i]), float64(toY[i])
				if ball := math.Abs(y-float64(p.Distance)) - 1.0/64; ball > want {
					want = ball
				}
				across := math.Abs((float64(toX[i])*float64(toX[i])-y*y)*float64(p.Scale*p.Scale)-float64(p.Position)) - 1.0/32
				if across > want && i != 4 { // a square that overflows gives no bound
					want = across
				}
				if !(float64(got) <= want && float64(got) >= want-1e-4) {
					t.Fatalf("bound %d is %v, want just under %v", i, got, want)
				}
			}
		}
	})
}
