package bisect

import (
	"math"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

const (
	scanMembers  = 4096 // the most that are scanned under one limit; long runs stream better
	firstMembers = 256  // enough to give a search its first limit
)

// scan checks the short codes of cell c for up to kernel.ProbesPerPass searches of one kind,
// whose probes have been aimed at it.
func (w *worker) scan(c int, searches []*search) {
	cell, probes := &w.cells[c], w.probes[:len(searches)]
	for _, s := range searches {
		s.stats.RuledOut.Frame += cell.live // less the survivors, as they are collected
	}
	groups := w.groups()
	for first, n := 0, 0; first < len(cell.keys); first += n {
		var limits limits
		unlimited := false
		for i, s := range searches {
			limits, unlimited = s.limitsIn(cell), unlimited || s.limit >= unbounded
			probes[i].Floor, probes[i].Base = limits.floor, limits.base
		}
		if n = min(scanMembers, len(cell.keys)-first); unlimited && n > 2*firstMembers {
			n = firstMembers
		}
		next := w.cells[w.next].blocks
		if first+n < len(cell.keys) {
			next = cell.blocks[w.blockBytes(first+n):]
		}
		next = next[:min(len(next), w.blockBytes(scanMembers))]
		extras := limits.extras[min(first, len(limits.extras)):]
		kernel.Scan(cell.blocks[w.blockBytes(first):], next, groups, n, extras, probes)
		w.drain(len(w.queue))
		for i, s := range searches {
			if w.secondGroups() == 0 || w.rescan(s, &probes[i], c, first, n, extras) {
				w.collect(s, &probes[i], c, first, n)
			}
		}
		if unlimited {
			w.drain(len(w.queue))
		}
	}
}

// limits holds the squared distances beyond which a cell's members do not matter to a search, in the
// form that a [kernel.Probe] takes.
type limits struct {
	floor, base float32
	extras      []float32 // nil, or one for each member
}

func (s *search) limitsIn(c *cell) limits {
	switch {
	case s.lifted:
		return limits{-math.MaxFloat32, s.limit, c.lifts}
	case s.enterBelow > 0:
		return limits{s.limit, 0, c.reaches}
	}
	return limits{floor: s.limit}
}

func (l *limits) of(member uint32) float32 {
	if l.extras == nil {
		return l.floor
	}
	return max(l.floor, l.base+l.extras[member])
}

func (w *worker) aimAt(p *kernel.Probe, s *search, c int, squared float32) {
	from, anchor, drift := s.point, w.anchor(c), float32(0)
	if f := w.frame; f != nil {
		from, anchor, drift = s.coordinates, f.anchor(c), s.drift+f.anchorDrift[c]
	}
	y := w.scratch[:kernel.Pad(w.codeLevels())]
	largest, inFrame := kernel.Offset(y[:min(len(y), w.stride)], from, anchor)
	s.inShortCode = inFrame
	if w.fine {
		w.aimFine(p, y, largest, squared)
	} else {
		w.aim(p, y, largest, inFrame, squared, drift)
	}
}
