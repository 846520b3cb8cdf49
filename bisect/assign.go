package bisect

import (
	"context"
	"slices"
	"sync"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// chooseCells returns a place for each sample, with only its cell set, and lowers that cell's gaps
// in the writer's copy.
func (ix *Index) chooseCells(ctx context.Context, source VectorSource, keys []uint64) ([]place, error) {
	s, cells := &ix.current, ix.current.outliers()
	places, locks := make([]place, len(keys)), make([]sync.Mutex, cells)
	err := s.inBatches(ctx, source, keys, func(e *encoder, first, n int) {
		e.anchorMatrix.SquaredDistances(e.products, e.points, n, e.stride)
		for i := range n {
			if e.outlier[i] {
				places[first+i].cell = uint32(s.outliers())
				continue
			}
			distances := e.products[i*e.anchorMatrix.Stride():][:cells]
			home := nearest(distances)
			places[first+i].cell = uint32(home)
			locks[home].Lock()
			kernel.Lower(ix.gapsByCell[home*cells:][:cells], distances, 1-s.epsilon, distances[home]*(1+s.epsilon))
			locks[home].Unlock()
		}
	})
	return places, err
}

// publishGaps gives searches the writer's gaps of a cell, as it must before the cell gains a member.
func (ix *Index) publishGaps(c int) {
	s, cells := &ix.current, ix.current.outliers()
	for j, gap := range ix.gapsByCell[c*cells:][:cells] {
		if shared := &s.gaps[j*cells+c]; gap < *shared {
			storeFloat(shared, gap)
		}
	}
}

// nearest returns the index of the smallest distance, or 0 if damaged anchors have made that NaN.
func nearest(distances []float32) int {
	return max(0, slices.Index(distances, kernel.Least(distances)))
}
