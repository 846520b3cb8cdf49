package bisect

import (
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// chooseCells sets the cell of each sample of a batch, and lowers that cell's gaps in the writer's copy.
func (ix *Index) chooseCells(e *encoder, batch []entrant) {
	s, cells := &ix.current, ix.current.outliers()
	e.anchorMatrix.SquaredDistances(e.products, e.points, len(batch), e.stride)
	for i := range batch {
		if e.outlier[i] {
			batch[i].cell = uint32(s.outliers())
			continue
		}
		distances := e.products[i*e.anchorMatrix.Stride():][:cells]
		home := nearest(distances)
		batch[i].cell = uint32(home)
		ix.gapLocks[home].Lock()
		kernel.Lower(ix.gapsByCell[home*cells:][:cells], distances, 1-s.epsilon, distances[home]*(1+s.epsilon))
		ix.gapLocks[home].Unlock()
	}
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
