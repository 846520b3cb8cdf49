package bisect

import (
	"math"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// mostCandidates bounds a search's memory when the codes cannot tell samples apart.
const mostCandidates = 2048

// refine checks members of cell c against their whole codes, which also give the upper bounds
// that lower the limit.
func (w *worker) refine(s *search, c int, members []uint32) {
	cell, size := &w.cells[c], w.wholeBytes()
	if at := (run{search: s, cell: c}); at != w.sighted {
		w.sighted, w.seen = at, w.sight(w.words, s.point, w.anchor(c), s.anchorDistances[c])
	}
	w.dots = resized(w.dots, len(members))
	kernel.CodeDots(w.dots, cell.whole, size, members, w.words)
	limits := s.limitsIn(cell)
	for i, member := range members {
		side := (*wholeSide)(cell.whole[int(member+1)*size-wholeSideBytes:])
		lower, upper := w.seen.bounds(side, w.dots[i], limits.of(member))
		if s.lifted {
			lower, upper = lower-cell.lifts[member], upper-cell.lifts[member]*(1-0x1p-18)
		}
		reached := s.enterBelow > 0 && lower <= cell.reaches[member] && s.mayEnter(cell, member)
		if lower > s.limit && !reached || cell.keys[member] == s.Self {
			continue
		}
		w.propose(s, candidate{lower, reached, cell.keys[member]})
		if s.uppers.offer(upper) && s.uppers.full() {
			s.tighten(float64(s.uppers.largest()))
		}
		if upper < s.best.upper {
			s.best = candidatePlace{place{uint32(c), member}, upper}
		}
	}
	if len(s.candidates)/4-mostCandidates/4 > s.K {
		if s.prune(); len(s.candidates)/2-mostCandidates/4 > s.K { // half are left
			w.verify(s)
		}
	}
}

func (w *worker) propose(s *search, c candidate) {
	if s.candidates = append(s.candidates, c); c.reached {
		w.noteReached(s)
	}
}

// mayEnter reports whether a member's row is one that this search must look after.
func (s *search) mayEnter(cell *cell, member uint32) bool {
	if cell.keys[member] >= s.enterBelow || s.spare {
		return false
	}
	return cell.reaches[member] > s.loosen(0) || s.holdersOnly && cell.reaches[member] != noReach
}

// takeAll makes candidates of all eligible members of a cell, for when no bound applies.
func (w *worker) takeAll(s *search, c int) {
	cell := &w.cells[c]
	take := func(member uint32) {
		if key := cell.keys[member]; !cell.isDead(member) && s.eligible(key) {
			w.propose(s, candidate{-math.MaxFloat32, s.mayEnter(cell, member), key})
		}
	}
	if s.listed != nil {
		for _, member := range s.listed[s.starts[c]:s.starts[c+1]] {
			take(member)
		}
	} else {
		for member := range cell.keys {
			take(uint32(member))
		}
	}
	w.verify(s)
}
