package bisect

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
	"github.com/bisectdb/bisectdb/plugin"
)

const (
	leastForCells   = 256   // samples; fewer share one cell
	pointsPerAnchor = 40    // in the training sample
	leastPoints     = 16384 // in it, if there are that many samples
	trainingBytes   = 96 << 20
	kMeansRounds    = 8
)

// A trainer learns a model from a random sample.
type trainer struct {
	*model
	rng    *rand.Rand
	points []float32 // in random order
	homes  []int     // the cell of each point

	axes   []float32 // the principal ones
	framed []trial   // by rising width
}

func (t *trainer) size() int { return len(t.points) / t.stride }

func (t *trainer) at(i int) []float32 { return t.points[i*t.stride:][:t.stride] }

func (t *trainer) anchorsWanted() int {
	if t.trainedOn < leastForCells {
		return 1
	}
	// More anchors prune better, but each has a cost to visit, which long vectors raise.
	const longVector = 768
	cost := min(max(4*float64(t.dimension)/longVector, 2), 4)
	wanted := math.Sqrt(float64(t.trainedOn) / cost)
	if wanted > 1.5*kernel.PanelRows {
		// Anchors are measured a panel at a time, and part of one costs as much as the whole.
		wanted = math.Round(wanted/kernel.PanelRows) * kernel.PanelRows
	}
	return int(wanted)
}

// draw reads the training sample and sets the scale from its median length.
func (t *trainer) draw(ctx context.Context, source VectorSource, keys []uint64, perRead int) error {
	size := min(len(keys), max(pointsPerAnchor*t.anchorsWanted(), leastPoints), trainingBytes/4/t.stride)
	drawn := make([]uint64, size)
	for i := range drawn { // one from each stretch of the keys, so that drifting data is covered
		start, end := i*len(keys)/size, (i+1)*len(keys)/size
		drawn[i] = keys[start+t.rng.IntN(end-start)]
	}
	t.points = make([]float32, size*t.stride)
	order := t.rng.Perm(size)
	lengths := make([]float64, size)
	err := parallel.Chunks(ctx, size, perRead, func(start, end int) error {
		return checkedVectors(source, t.metric, t.dimension, drawn[start:end], func(i int, vector []float32) {
			copy(t.at(order[start+i]), vector)
			lengths[start+i] = length(vector)
		})
	})
	if err != nil {
		return err
	}
	lengths = slices.DeleteFunc(lengths, func(norm float64) bool { return norm == 0 })
	if len(lengths) > 0 && t.metric != plugin.Cosine {
		slices.Sort(lengths)
		fraction, exponent := math.Frexp(lengths[len(lengths)/2])
		t.scale, t.typicalLength = math.Ldexp(1, -exponent), fraction
	}
	for i := range size {
		t.point(t.at(i), t.at(i)[:t.dimension])
	}
	return nil
}

// placeAnchors runs k-means, starting from random points.
func (t *trainer) placeAnchors(ctx context.Context, wanted int) error {
	cells := max(1, min(wanted, t.size()/4))
	anchors := slices.Clone(t.points[:cells*t.stride])
	t.homes = make([]int, t.size())
	for round := 0; round < kMeansRounds && round < cells; round++ {
		matrix := kernel.NewMatrix(anchors, cells, t.dimension, t.stride)
		err := parallel.Chunks(ctx, t.size(), 32*rowsPerProduct, func(start, end int) error {
			distances := make([]float32, rowsPerProduct*matrix.Stride())
			for first := start; first < end; first += rowsPerProduct {
				rows := min(rowsPerProduct, end-first)
				matrix.SquaredDistances(distances, t.points[first*t.stride:], rows, t.stride)
				for r := range rows {
					t.homes[first+r] = nearest(distances[r*matrix.Stride():][:cells])
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := t.moveToMeans(ctx, anchors); err != nil {
			return err
		}
	}
	t.setAnchors(anchors)
	return nil
}

// moveToMeans puts each anchor that has points at their mean.
func (t *trainer) moveToMeans(ctx context.Context, anchors []float32) error {
	const perTask = 64 // anchors
	return parallel.Chunks(ctx, len(anchors)/t.stride, perTask, func(start, end int) error {
		sums, counts := make([]float64, (end-start)*t.stride), make([]int, end-start)
		for i, home := range t.homes {
			if start <= home && home < end {
				counts[home-start]++
				accumulate(sums[(home-start)*t.stride:], t.at(i))
			}
		}
		for i, sum := range sums {
			if count := counts[i/t.stride]; count > 0 {
				anchors[start*t.stride+i] = float32(sum / float64(count))
			}
		}
		return nil
	})
}

func accumulate(sum []float64, point []float32) {
	sum = sum[:len(point)]
	for i, x := range point {
		sum[i] += float64(x)
	}
}
