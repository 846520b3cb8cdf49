package bisect

import (
	"context"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// A wider frame makes every scan dearer and leaves fewer samples for their whole codes. The best
// width depends on the data, so training tries several on a small index, and fine codes too, and
// counts the work.
const (
	leastForFrame = 2048 // samples; with fewer, projecting a query costs more than it saves
	trialPoints   = 6144
	trialQueries  = 64
	trialK        = 16
)

var frameWidths = []int{8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512}

// chooseCode returns the model whose short codes make searches cheapest: plain, in a frame, or fine.
func (t *trainer) chooseCode(ctx context.Context) (*model, error) {
	widest := min(t.dimension*4/5, t.trainedOn/16)
	widths := slices.DeleteFunc(slices.Clone(frameWidths), func(w int) bool { return w > widest })
	if t.size() < leastForFrame || len(widths) == 0 {
		return t.model, nil
	}
	axes, err := t.principalAxes(ctx, widths[len(widths)-1])
	if err != nil {
		return nil, err
	}
	sum, centre := make([]float64, t.stride), make([]float32, t.stride)
	for i := range t.size() {
		accumulate(sum, t.at(i))
	}
	for i := range centre {
		centre[i] = float32(sum[i] / float64(t.size()))
	}

	radii := t.trialRadii()
	best, previous := t.model, math.Inf(1)
	least, err := t.cost(ctx, best, radii)
	if err != nil {
		return nil, err
	}
	for _, width := range widths {
		mixed, err := t.mix(ctx, axes[:width*t.stride])
		if err != nil {
			return nil, err
		}
		m := t.withFrame(mixed, centre)
		cost, err := t.cost(ctx, m, radii)
		if err != nil {
			return nil, err
		}
		if cost < least {
			best, least = m, cost
		} else if cost > previous && best != t.model {
			break
		}
		previous = cost
	}
	fine := t.withFineCodes()
	if cost, err := t.cost(ctx, fine, radii); err != nil || cost < least {
		return fine, err
	}
	return best, nil
}

// trialRadii estimates, for the first trialQueries points, the distance within which trialK of all
// the samples lie. Where the training sample is too sparse to show it, the count within a radius
// is taken to follow a power law.
func (t *trainer) trialRadii() []float64 {
	n := t.size() - trialQueries
	queries := kernel.NewMatrix(t.points, trialQueries, t.dimension, t.stride)
	squared := make([]float32, n*queries.Stride())
	queries.SquaredDistances(squared, t.points[trialQueries*t.stride:], n, t.stride)

	const nearRank, farRank = 2, 32
	rank := trialK * float64(n) / float64(t.trainedOn)
	radii := make([]float64, trialQueries)
	for q := range radii {
		least := smallest[float32]{limit: farRank}
		for i := range n {
			least.offer(squared[i*queries.Stride()+q])
		}
		slices.Sort(least.values)
		near, far := float64(least.values[nearRank-1])+underflow, float64(least.values[farRank-1])+underflow
		radii[q] = math.Sqrt(near * math.Pow(far/near, math.Log(rank/nearRank)/math.Log(farRank/nearRank)))
	}
	return radii
}

// cost estimates the work of one search under a model, as bytes read in sequence.
func (t *trainer) cost(ctx context.Context, candidate *model, radii []float64) (float64, error) {
	m := *candidate
	m.metric, m.scale = plugin.L2, 1 // the trial's vectors are points already
	keys := make([]uint64, min(t.size()-trialQueries, trialPoints))
	source := &memorySource{samples: map[uint64]Sample{}}
	for i := range keys {
		keys[i] = uint64(i + 1)
		source.samples[keys[i]] = Sample{Vector: t.at(trialQueries + i)[:t.dimension]}
	}
	trial := newIndex(&m)
	if err := trial.Add(ctx, source, keys); err != nil {
		return 0, err
	}
	queries, stats := make([]Query, trialQueries), make([]plugin.Stats, trialQueries)
	for i := range queries {
		queries[i] = Query{Vector: t.at(i)[:t.dimension], Radius: &radii[i], Stats: &stats[i]}
	}
	if _, err := trial.current.Search(ctx, source, queries...); err != nil {
		return 0, err
	}

	// Whole codes are read out of order, which costs more for each byte and for each code.
	shortCost, wholeCost := kernel.BlockBytes(m.groups())/kernel.Lanes, m.wholeBytes()*5/2+900
	work := 0
	for _, s := range stats {
		refined := s.RuledOut.Code + s.Distances
		work += (s.RuledOut.Frame+refined)*shortCost + refined*wholeCost
	}
	cost := float64(work) / trialQueries * float64(t.trainedOn) / float64(len(keys))
	if m.frame != nil {
		cost += float64(4 * m.frame.matrix.Stride() * m.dimension)
	}
	return cost, nil
}
