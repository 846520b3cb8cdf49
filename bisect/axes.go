package bisect

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
)

const (
	axisPoints = 8192
	axisRounds = 3
)

// principalAxes returns count axes, as points, by falling variance of the samples' offsets from
// their anchors. A few rounds of orthogonal iteration are enough: rough axes cost a little
// pruning, and no answers.
func (t *trainer) principalAxes(ctx context.Context, count int) ([]float32, error) {
	n := min(t.size(), axisPoints)
	offsets := make([]float32, n*t.stride)
	for i := range n {
		// Unit length keeps a few far samples from claiming the axes.
		u := offsets[i*t.stride:][:t.stride]
		_, squared := kernel.Offset(u, t.at(i), t.anchor(t.homes[i]))
		scaleInto(u, u, 1/float64(sqrt(squared+underflow)))
	}
	byPoint := kernel.NewMatrix(offsets, n, t.dimension, t.stride)
	byDimension := kernel.NewTransposed(offsets, n, t.stride)
	axes := offsets[:count*t.stride] // these lean towards the axes already, which saves a round
	for range axisRounds {
		weights, err := product(ctx, byPoint, axes, t.stride)
		if err != nil {
			return nil, err
		}
		next, err := product(ctx, byDimension, weights, byPoint.Stride())
		if err != nil {
			return nil, err
		}
		if axes, err = t.orthonormal(ctx, next, byDimension.Stride(), 1); err != nil {
			return nil, err
		}
	}
	return axes, nil
}

// mix returns random orthonormal axes with the same span as the given ones. That spreads the
// variance evenly over them, which suits codes with one step for all their coordinates.
func (t *trainer) mix(ctx context.Context, axes []float32) ([]float32, error) {
	count := len(axes) / t.stride
	byDimension := kernel.NewTransposed(axes, count, t.stride)
	mixed, err := product(ctx, byDimension, t.noise(count, count), count)
	if err != nil {
		return nil, err
	}
	return t.orthonormal(ctx, mixed, byDimension.Stride(), 2)
}

func (t *trainer) noise(rows, stride int) []float32 {
	v := make([]float32, rows*stride)
	for i := range v {
		v[i] = float32(t.rng.NormFloat64())
	}
	return v
}

// orthonormal applies Gram–Schmidt in float64 to rows that lie stride apart, and returns them as
// points. Two passes make them orthonormal to the last digits, as a frame's bound requires.
func (t *trainer) orthonormal(ctx context.Context, rows []float32, stride, passes int) ([]float32, error) {
	const perRound, perTask = 32, 8
	basis := make([][]float64, len(rows)/stride)
	points := make([]float32, len(basis)*t.stride)
	var lengths [perRound]float64
	for done := 0; done < len(basis); done += perRound {
		round := basis[done:min(len(basis), done+perRound)]
		// Most of the first pass involves only the axes of earlier rounds, so it can use all cores.
		err := parallel.Chunks(ctx, len(round), perTask, func(start, end int) error {
			for i := start; i < end; i++ {
				round[i] = make([]float64, t.dimension)
				accumulate(round[i], rows[(done+i)*stride:][:t.dimension])
				lengths[i] = floats.Norm(round[i], 2)
			}
			orthogonalize(basis[:done], round[start:end]...)
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i, v := range round {
			earlier := basis[:done+i]
			orthogonalize(round[:i], v)
			for !finishAxis(earlier, v, passes-1, lengths[i]) {
				randomize(v, t.rng) // the data has too low a rank to supply this axis
				lengths[i] = floats.Norm(v, 2)
				orthogonalize(earlier, v)
			}
			for j, x := range v {
				points[(done+i)*t.stride+j] = float32(x)
			}
		}
	}
	return points, nil
}

// orthogonalize takes from each vector its part along the basis.
func orthogonalize(basis [][]float64, vectors ...[]float64) {
	for _, b := range basis {
		for _, v := range vectors {
			floats.AddScaled(v, -floats.Dot(v, b), b)
		}
	}
}

// finishAxis makes v a unit vector after that many more passes, unless too little is left of
// the length that it had before the first.
func finishAxis(basis [][]float64, v []float64, passes int, before float64) bool {
	for range passes {
		orthogonalize(basis, v)
	}
	after := floats.Norm(v, 2)
	floats.Scale(1/after, v)
	return after > 1e-6*before
}

func randomize(v []float64, rng *rand.Rand) {
	for i := range v {
		v[i] = rng.NormFloat64()
	}
}

// product returns the dot products of the matrix's rows with each of the vectors.
func product(ctx context.Context, matrix *kernel.Matrix, vectors []float32, stride int) ([]float32, error) {
	n := len(vectors) / stride
	dots := make([]float32, n*matrix.Stride())
	return dots, parallel.Chunks(ctx, n, rowsPerProduct, func(start, end int) error {
		matrix.Dots(dots[start*matrix.Stride():], vectors[start*stride:], end-start, stride)
		return nil
	})
}
