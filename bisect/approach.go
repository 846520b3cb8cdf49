package bisect

import (
	"cmp"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// An approach is how a query stands to a cell.
type approach struct {
	squared float32 // distance to the anchor
	bound   float32 // no member's squared distance is below it
}

// visited replaces an approach's bound once its search has dealt with the cell.
const visited = math.MaxFloat32

// chooseLead lists the cells that a search visits first.
func (w *worker) chooseLead(s *search) {
	distances := s.anchorDistances
	lead := 4 + len(distances)/64
	if len(w.searches) > 2*kernel.ProbesPerPass {
		lead = 2 // a shared pass is so much cheaper that a looser limit does not matter
	}
	w.selector.reset(min(len(distances), lead))
	for _, d := range distances {
		w.selector.offer(d)
	}
	for c, d := range distances {
		if d <= w.selector.largest() {
			s.lead = append(s.lead, c)
		}
	}
	slices.SortFunc(s.lead, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
}

// approach bounds search i's distance from each cell, by the ball test and by the bisectors that
// the cell's anchor makes with the two anchors nearest to the query.
//
// The bisector test is the paper's with the cell's gap added: to the query's distance from the
// plane, that of the nearest member on its other side.
func (w *worker) approach(i int) {
	s, n := &w.searches[i], len(w.searches)
	distances := s.anchorDistances
	cells := len(distances)
	unknown := approach{bound: -math.MaxFloat32}
	w.approaches[w.outliers()*n+i] = unknown
	if s.uncoded {
		for c := range cells {
			w.approaches[c*n+i] = unknown
		}
		return
	}
	type bisectors struct {
		near         float32
		gaps, slopes []float32
	}
	with := func(j int) bisectors {
		return bisectors{distances[j] * (1 + w.epsilon), w.gaps[j*cells:][:cells], w.slopes[j*w.anchorMatrix.Stride():][:cells]}
	}
	first, second := with(s.lead[0]), with(s.lead[min(1, len(s.lead)-1)])
	for c, squared := range distances {
		far := squared * (1 - w.epsilon)
		d := larger(w.ballBound(c, squared), (far-first.near+loadFloat(&first.gaps[c]))*first.slopes[c])
		d = larger(d, (far-second.near+loadFloat(&second.gaps[c]))*second.slopes[c])
		w.approaches[c*n+i] = approach{squared, d * d}
	}
}

func (w *worker) ballBound(c int, squared float32) float32 {
	return larger(0, sqrt(squared*(1-w.epsilon))-w.cells[c].radius)
}

// larger is max for numbers of which the first is not negative. It compiles to no branch, and
// spends nothing on NaN.
func larger(a, b float32) float32 {
	return math.Float32frombits(uint32(max(int32(math.Float32bits(a)), int32(math.Float32bits(b)))))
}

// cellLimit is the greatest squared distance at which a member of the cell could matter.
func (s *search) cellLimit(c *cell) float32 {
	switch {
	case s.lifted:
		return s.limit + c.maxLift
	case s.enterBelow > 0 && !s.spare:
		return max(s.limit, c.maxReach)
	default:
		return s.limit
	}
}

// countRuledOut credits the test that ruled out cell c.
func (w *worker) countRuledOut(s *search, c int, a approach, limit float32) {
	members := w.cells[c].live
	if s.listed != nil {
		members = int(s.starts[c+1] - s.starts[c])
	}
	if d := w.ballBound(c, a.squared); d*d > limit {
		s.stats.RuledOut.Ball += members
	} else {
		s.stats.RuledOut.Bisector += members
	}
}
