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

	// leastFrameSaving makes up for what trials cannot show: a frame does badly by queries that are
	// unlike the samples.
	leastFrameSaving    = 0.15
	membersPerLargeCell = 2048 // few enough to stay in the cache while a batch scans them
)

var frameWidths = []int{8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512}

// tune returns the model that makes searches cheapest.
func (t *trainer) tune(ctx context.Context) (*model, error) {
	if t.size() < leastForFrame {
		return t.model, nil
	}
	radii := t.trialRadii()
	best, err := t.chooseCode(ctx, radii)
	if err == nil {
		best, err = t.chooseCells(ctx, best, radii)
	}
	if err != nil || best.frame == nil {
		return best.model, err
	}
	return t.chooseSplit(ctx, best.model)
}

// chooseCells tries a few large cells if the usual ones rule out next to nothing, since each has a
// cost to visit.
func (t *trainer) chooseCells(ctx context.Context, best trial, radii []float64) (trial, error) {
	if best.scanned < 0.9 || !fewCells(t.trainedOn/membersPerLargeCell, t.trainedOn) {
		return best, nil
	}
	t.model = new(*t.model)
	if err := t.placeAnchors(ctx, t.trainedOn/membersPerLargeCell); err != nil {
		return trial{}, err
	}
	m := t.model
	if best.fine {
		m = m.withFineCodes()
	} else if best.frame != nil {
		m = m.withFrame(best.frame.axes, best.frame.centre, best.frame.first)
	}
	large, err := t.try(ctx, m, radii)
	if large.cost < best.cost {
		best = large
	}
	return best, err
}

// fewCells reports whether that many cells are far fewer than so many samples usually get.
func fewCells(cells, samples int) bool { return samples >= leastForFrame && 8*cells*cells < samples }

// chooseCode tries short codes that are plain, in a frame and fine, and returns the cheapest.
func (t *trainer) chooseCode(ctx context.Context, radii []float64) (trial, error) {
	widest := min(t.dimension*4/5, t.trainedOn/16)
	widths := slices.DeleteFunc(slices.Clone(frameWidths), func(w int) bool { return w > widest })
	if len(widths) == 0 {
		return trial{model: t.model}, nil
	}
	var err error
	if t.axes, err = t.principalAxes(ctx, widths[len(widths)-1]); err != nil {
		return trial{}, err
	}
	sum, centre := make([]float64, t.stride), make([]float32, t.stride)
	for i := range t.size() {
		accumulate(sum, t.at(i))
	}
	for i := range centre {
		centre[i] = float32(sum[i] / float64(t.size()))
	}

	plain, err := t.try(ctx, t.model, radii)
	if err != nil {
		return trial{}, err
	}
	best := plain
	for _, width := range widths {
		mixed, err := t.mix(ctx, t.axes[:width*t.stride])
		if err != nil {
			return trial{}, err
		}
		framed, err := t.try(ctx, t.withFrame(mixed, centre, width), radii)
		if err != nil {
			return trial{}, err
		}
		if t.framed = append(t.framed, framed); framed.cost < best.cost {
			best = framed
		} else if best.frame != nil && width >= 2*best.frame.width { // as far as a second code may pay
			break
		}
	}
	if best.cost > plain.cost*(1-leastFrameSaving) {
		best = plain
	}
	if fine, err := t.try(ctx, t.withFineCodes(), radii); err != nil || fine.cost < best.cost {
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

// A trial is how a model did.
type trial struct {
	*model
	cost, scanCost float64 // of one search, and of its scans alone, as bytes read in sequence
	// The shares of samples that the cells did not rule out, and that the short codes did not either.
	scanned, refined float64
}

// try counts the work of searches on a small index under a model.
func (t *trainer) try(ctx context.Context, candidate *model, radii []float64) (trial, error) {
	m := *candidate
	m.metric, m.scale = plugin.L2, 1 // the trial's vectors are points already
	keys := make([]uint64, min(t.size()-trialQueries, trialPoints))
	source := &memorySource{samples: map[uint64]Sample{}}
	for i := range keys {
		keys[i] = uint64(i + 1)
		source.samples[keys[i]] = Sample{Vector: t.at(trialQueries + i)[:t.dimension]}
	}
	ix := newIndex(&m)
	if err := ix.Add(ctx, source, keys); err != nil {
		return trial{}, err
	}
	queries, stats := make([]Query, trialQueries), make([]plugin.Stats, trialQueries)
	for i := range queries {
		queries[i] = Query{Vector: t.at(i)[:t.dimension], Radius: &radii[i], Stats: &stats[i]}
	}
	if _, err := ix.current.Search(ctx, source, queries...); err != nil {
		return trial{}, err
	}

	// Whole codes are read out of order, which costs more for each byte and for each code.
	shortCost, wholeCost := memberBytes(m.groups()), m.wholeBytes()*4+900
	cellCost := 6000 + 20*m.codeLevels() + 4*m.dimension
	var scanned, refined float64
	for _, s := range stats {
		scanned += float64(s.RuledOut.Frame+s.RuledOut.Code+s.Distances) / float64(trialQueries*len(keys))
		refined += float64(s.RuledOut.Code+s.Distances) / float64(trialQueries*len(keys))
	}
	scanCost := scanned * (float64(shortCost)*float64(t.trainedOn) + float64(m.cells()*cellCost))
	cost := scanCost + refined*float64(wholeCost)*float64(t.trainedOn)
	matrixRows := m.anchorMatrix.Stride()
	if m.frame != nil {
		matrixRows += m.frame.matrix.Stride()
	}
	return trial{candidate, cost + float64(4*matrixRows*m.dimension), scanCost, scanned, refined}, nil
}
