package bisect

import (
	"math"
	"math/bits"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// scanMembers is the most members scanned under one limit.
const scanMembers = 1024

// survivors are members of a cell whose whole codes a search has yet to check.
type survivors struct {
	search *search
	cell   int
	count  int // the next so many of worker.members
}

// scan checks the short codes of cell c for up to kernel.ProbesPerPass searches of one kind,
// whose probes have been aimed at it.
func (w *worker) scan(c int, searches []*search) {
	cell, probes := &w.cells[c], w.probes[:len(searches)]
	for _, s := range searches {
		s.stats.RuledOut.Frame += cell.live // less the survivors, as they are collected
	}
	var extras []float32
	if searches[0].lifted {
		extras = cell.lifts
	} else if searches[0].enterBelow > 0 {
		extras = cell.reaches
	}
	groups := w.groups()
	for first := 0; first < len(cell.keys); first += scanMembers {
		for i, s := range searches {
			probes[i].Floor, probes[i].Base = s.scanLimits()
		}
		n, extra := min(scanMembers, len(cell.keys)-first), extras
		if extra != nil {
			extra = extra[first:]
		}
		next := w.cells[w.next].blocks
		if first+n < len(cell.keys) {
			next = cell.blocks[w.blockBytes(first+n):]
		}
		kernel.Scan(cell.blocks[w.blockBytes(first):], next, groups, n, extra, probes)
		w.drain(len(w.queue))
		for i, s := range searches {
			w.collect(s, &probes[i], c, first, n, extra)
		}
	}
}

// scanLimits returns a probe's Floor and Base.
func (s *search) scanLimits() (floor, base float32) {
	if s.lifted {
		return -math.MaxFloat32, s.limit
	}
	return s.limit, 0
}

func (w *worker) aimAt(p *kernel.Probe, s *search, c int, squared float32) {
	from, anchor, drift := s.point, w.anchor(c), float32(0)
	if f := w.frame; f != nil {
		from, anchor, drift = s.coordinates, f.anchors[c*f.matrix.Stride():], s.drift+f.anchorDrift[c]
	}
	y := w.scratch[:kernel.Pad(w.codeLevels())]
	largest, inFrame := kernel.Offset(y[:min(len(y), w.stride)], from, anchor)
	if w.fine {
		w.aimFine(p, y, largest, squared)
	} else {
		w.aim(p, y, largest, inFrame, squared, drift)
	}
}

// collect queues the eligible members that a probe kept, out of the n from first on.
func (w *worker) collect(s *search, p *kernel.Probe, c, first, n int, extra []float32) {
	cell, start := &w.cells[c], len(w.members)
	for b, mask := range p.Masks[:(n+63)/64] {
		if mask == 0 {
			continue
		}
		for mask &^= cell.deadMask(first/64 + b); mask != 0; mask &= mask - 1 {
			w.members = append(w.members, uint32(first+b*64+bits.TrailingZeros64(mask)))
		}
	}
	kept := len(w.members) - start
	s.stats.RuledOut.Frame -= kept
	if s.Among != nil {
		eligible := slices.DeleteFunc(w.members[start:], func(member uint32) bool { return !s.Among.Contains(cell.keys[member]) })
		w.members = w.members[:start+len(eligible)]
		s.stats.RuledOut.Filter += kept - len(eligible)
	}
	if !s.uppers.full() && (len(w.members)-start)/4 > s.uppers.limit {
		w.seed(s, p, c, first, extra, start)
	}
	w.enqueue(s, c, start)
}

// seed gives a search its first limit. Of the members from start on, it refines the most promising
// and then keeps only those others that the new limit allows.
func (w *worker) seed(s *search, p *kernel.Probe, c, first int, extra []float32, start int) {
	members := w.members[start:]
	promise := func(member uint32) float32 {
		if s.lifted {
			return p.Bounds[int(member)-first] - extra[int(member)-first]
		}
		return p.Bounds[int(member)-first]
	}
	w.selector.reset(2 * s.uppers.limit)
	for _, member := range members {
		w.selector.offer(promise(member))
	}
	seeds := 0
	for i, member := range members {
		if promise(member) <= w.selector.largest() {
			members[seeds], members[i] = member, members[seeds]
			seeds++
		}
	}
	kernel.Prefetch(w.cells[c].whole, w.wholeBytes(), members[:seeds])
	w.refine(s, c, members[:seeds])

	p.Floor, p.Base = s.scanLimits()
	w.members = w.members[:start]
	for _, member := range members[seeds:] {
		if p.Keeps(int(member)-first, extra) {
			w.members = append(w.members, member)
		} else {
			s.stats.RuledOut.Frame++
		}
	}
}

// enqueue queues the members from start on, and starts fetching their whole codes.
func (w *worker) enqueue(s *search, c, start int) {
	if members := w.members[start:]; len(members) > 0 {
		kernel.Prefetch(w.cells[c].whole, w.wholeBytes(), members)
		if len(w.searches) == 1 { // in a group, another search has just read it
			kernel.PrefetchFloats(w.anchor(c))
		}
		w.queue = append(w.queue, survivors{s, c, len(members)})
	}
}

// drain refines the first n entries of the queue.
func (w *worker) drain(n int) {
	done := 0
	for _, entry := range w.queue[:n] {
		w.refine(entry.search, entry.cell, w.members[done:done+entry.count])
		done += entry.count
	}
	w.queue = append(w.queue[:0], w.queue[n:]...)
	w.members = append(w.members[:0], w.members[done:]...)
}
