package oracle

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A Shape is a kind of data.
type Shape struct {
	Name string
	// number gives coordinate j of the i-th vector, from that vector's own draws.
	number func(d *draw, i, j int) float64
}

type draw struct {
	*rand.Rand
	factors [4]float64 // normal, and the same for all of a vector's coordinates
	pick    int        // likewise, and uniform
}

// fixed is a number between −1 and 1 that depends on its arguments alone.
func fixed(a, b int) float64 { return math.Sin(float64(a*a*7919+b*b*104_729+a*b*31) + 1) }

// Shapes are the kinds of data that every search must be exact on.
var Shapes = []Shape{
	{"gaussian", func(d *draw, _, _ int) float64 { return d.NormFloat64() }},
	{"far from the origin", func(d *draw, _, _ int) float64 { return 4e6 + 3*d.NormFloat64() }},
	{"tiny", func(d *draw, _, _ int) float64 { return 1e-42 * d.NormFloat64() }},
	{"huge", func(d *draw, _, _ int) float64 { return 3e38 * (2*d.Float64() - 1) }},
	{"every magnitude", func(d *draw, _, _ int) float64 { return math.Pow10(d.pick%74-37) * d.NormFloat64() }},
	{"heavy tails", func(d *draw, _, _ int) float64 { return d.NormFloat64() / (1e-9 + math.Pow(d.Float64(), 3)) }},
	{"ties", func(d *draw, _, _ int) float64 { return float64(d.IntN(3) - 1) }},
	{"duplicates", func(d *draw, _, j int) float64 { return fixed(d.pick%23, j) }},
	{"low rank", func(d *draw, _, j int) float64 {
		return d.factors[0]*fixed(0, j) + d.factors[1]*fixed(1, j) + d.factors[2]*fixed(2, j)
	}},
	{"falling variance", func(d *draw, _, j int) float64 { return 1 + d.NormFloat64()/float64(1+j*j/4) }},
	{"tight clusters", func(d *draw, _, j int) float64 {
		return 1000*fixed(d.pick%(1+d.pick/7%9), j) + 1e-3*d.NormFloat64()
	}},
	{"drift", func(d *draw, i, j int) float64 {
		return float64(i)*fixed(i/700, j) + math.Pow(1.004, float64(i%9000))*d.NormFloat64()/float64(1+(j+i/500)%7)
	}},
}

// Vectors returns an endless supply of non-zero vectors of this shape.
func (s Shape) Vectors(rng *rand.Rand, dimension int) func() []float32 {
	i := 0
	return func() []float32 {
		v := make([]float32, dimension)
		for !slices.ContainsFunc(v, func(x float32) bool { return x != 0 }) {
			d := draw{Rand: rng, pick: rng.IntN(1 << 30)}
			for f := range d.factors {
				d.factors[f] = rng.NormFloat64()
			}
			for j := range v {
				v[j] = float32(s.number(&d, i, j))
			}
		}
		i++
		return v
	}
}
