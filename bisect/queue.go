package bisect

import (
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// The survivors of a scan have yet to meet their whole codes, which lie scattered and are dear to
// fetch. Only those with the least bounds so far do so at once, which is enough to bring the limit
// near its final value. The others wait in a backlog until all cells are scanned, and by then the
// limit rules many of them out.

const (
	// promisesPerHit is how many of the least bounds are followed up at once, for each hit wanted.
	promisesPerHit = 2
	// mostSuspects bounds a worker's memory when the short codes rule out little.
	mostSuspects = 1 << 20
	// A CPU drops prefetches that come in a long burst. So whole codes are asked for fetchBytes at a
	// time, and aheadBytes before they are needed.
	fetchBytes, aheadBytes = 2 << 10, 6 << 10
)

// A run is a search's next so many entries of a list. They are members of one cell.
type run struct {
	search      *search
	cell, count int
}

// A suspect is a member, with the bound from its short code.
type suspect struct {
	member uint32
	bound  float32
}

// A backlog keeps its suspects in pages, since growing one list would take a tenth of a new
// worker's first batch.
type backlog struct {
	groups   []suspectGroup
	suspects int // in all the groups

	pages     [][]suspect
	pagesUsed int
	free      []suspect // the rest of the last page in use
}

// A suspectGroup is what one scan of a cell left waiting.
type suspectGroup struct {
	search   *search
	cell     int
	suspects []suspect
}

func (b *backlog) reset() { *b = backlog{groups: b.groups[:0], pages: b.pages} }

// room returns space for the survivors of one scan.
func (b *backlog) room(n int) []suspect {
	if len(b.free) < n {
		if b.pagesUsed == len(b.pages) {
			b.pages = append(b.pages, make([]suspect, 8*scanMembers))
		}
		b.free = b.pages[b.pagesUsed]
		b.pagesUsed++
	}
	return b.free[:n]
}

// add keeps a group whose suspects are at the start of the last room.
func (b *backlog) add(g suspectGroup) {
	b.groups, b.suspects, b.free = append(b.groups, g), b.suspects+len(g.suspects), b.free[len(g.suspects):]
}

// collect takes the eligible members that a probe kept, out of the n from first on. It queues the
// promising ones, and adds the others to the backlog.
func (w *worker) collect(s *search, p *kernel.Probe, c, first, n int) {
	cell := &w.cells[c]
	w.kept = cell.listLive(w.kept, first, p.Masks[:(n+63)/64])
	kept := w.kept
	s.stats.RuledOut.Frame -= len(kept)
	if s.Among != nil {
		kept = slices.DeleteFunc(kept, func(member uint32) bool { return !s.Among.Contains(cell.keys[member]) })
		s.stats.RuledOut.Filter += len(w.kept) - len(kept)
	}
	if len(kept) == 0 {
		return
	}
	suspects, least, cutoff := w.backlog.room(len(kept)), float32(math.MaxFloat32), s.cutoff()
	for i, member := range kept {
		suspects[i] = suspect{member, p.Bounds[int(member)-first]}
		if promise := s.promise(cell, suspects[i]); promise <= cutoff {
			s.promises.offer(promise)
			least, cutoff = min(least, promise), s.cutoff()
		}
	}
	if least <= cutoff {
		suspects = w.queuePromising(s, c, suspects)
	}
	if len(suspects) > 0 {
		w.backlog.add(suspectGroup{s, c, suspects})
	}
	if w.backlog.suspects >= mostSuspects {
		w.clearBacklog()
	}
}

// queuePromising returns the suspects that it did not queue.
func (w *worker) queuePromising(s *search, c int, suspects []suspect) []suspect {
	cell, cutoff, promising, others := &w.cells[c], s.cutoff(), w.kept[:0], suspects[:0]
	for _, x := range suspects {
		if s.promise(cell, x) <= cutoff {
			promising = append(promising, x.member)
		} else {
			others = append(others, x)
		}
	}
	w.enqueue(s, c, promising)
	return others
}

// promise ranks suspects as their scores would: the less, the better.
func (s *search) promise(c *cell, x suspect) float32 {
	if s.lifted {
		return x.bound - c.lifts[x.member]
	}
	return x.bound
}

// cutoff is the greatest promise that does not wait.
func (s *search) cutoff() float32 {
	if s.promises.full() {
		return s.promises.largest()
	}
	return math.MaxFloat32
}

// clearBacklog refines the suspects that the limits still allow.
func (w *worker) clearBacklog() {
	for i, g := range w.backlog.groups {
		s, own := g.search, g.suspects
		if s.ended || !w.going(i) {
			continue
		}
		limits, kept, n := s.limitsIn(&w.cells[g.cell]), resized(w.kept, len(own)), 0
		for _, x := range own {
			if kept[n] = x.member; x.bound <= limits.of(x.member) {
				n++
			}
		}
		w.kept = kept[:n]
		s.stats.RuledOut.Frame += len(own) - n
		if n*len(w.searches) > 4*len(w.cells[g.cell].keys) { // the other searches have fetched them
			w.refine(s, g.cell, w.kept)
		} else {
			w.feed(s, g.cell, w.kept)
		}
	}
	w.drain(len(w.queue))
	w.backlog.reset()
}

// feed queues members a few at a time, and meanwhile refines those that have had time to arrive.
func (w *worker) feed(s *search, c int, members []uint32) {
	for few := range slices.Chunk(members, max(1, fetchBytes/w.wholeBytes())) {
		w.enqueue(s, c, few)
		for (len(w.members)-w.queue[0].count)*w.wholeBytes() > aheadBytes {
			w.drain(1)
		}
	}
}

// enqueue queues members, and starts fetching their whole codes.
func (w *worker) enqueue(s *search, c int, members []uint32) {
	kernel.Prefetch(w.cells[c].whole, w.wholeBytes(), members)
	if last := len(w.queue) - 1; len(w.searches) == 1 && (last < 0 || w.queue[last].cell != c) {
		kernel.PrefetchFloats(w.anchor(c)) // in a group, another search has just read it
	}
	w.queue, w.members = append(w.queue, run{s, c, len(members)}), append(w.members, members...)
}

// drain refines the first n runs of the queue.
func (w *worker) drain(n int) {
	done := 0
	for _, r := range w.queue[:n] {
		w.refine(r.search, r.cell, w.members[done:done+r.count])
		done += r.count
	}
	w.queue = append(w.queue[:0], w.queue[n:]...)
	w.members = append(w.members[:0], w.members[done:]...)
}
