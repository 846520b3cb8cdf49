package bisect

import (
	"cmp"
	"math"
	"slices"
)

// verify measures the candidates that can still be in the answer, most promising first, so that
// exact distances lower the limit for the others.
func (w *worker) verify(s *search) {
	w.rank(s)
	w.measureInTurn(s)
}

// verifyAll is verify for every search. A group that wants many hits wants many of the same samples,
// far more than a cache could hold, so it shares its reads for two rounds. The first brings each limit
// to about its final value, and the second takes nearly all that is left. Searches for rows have a
// rereader instead, which also serves the many rows that they may reach.
func (w *worker) verifyAll() {
	for i := range w.searches {
		w.rank(&w.searches[i])
	}
	if len(w.searches) > 1 && !w.searches[0].forRow {
		w.measureTogether()
		w.measureTogether()
	}
	for i := range w.searches {
		w.measureInTurn(&w.searches[i])
	}
}

func (s *search) needs(c candidate) bool { return c.lower <= s.limit || c.reached }

// prune drops the candidates that the limit has since ruled out.
func (s *search) prune() {
	s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool { return !s.needs(c) })
}

// rank leaves a search with the candidates that it needs, lowest bound first.
func (w *worker) rank(s *search) {
	s.prune()
	slices.SortFunc(s.candidates, func(a, b candidate) int { return cmp.Compare(a.lower, b.lower) })
	if s.enterBelow > 0 && !s.holdersOnly && !s.spare && w.isSpare(s) {
		s.spare, s.reached = true, nil
		for i := range s.candidates {
			s.candidates[i].reached = false
		}
	}
}

// A request is a search's wish to have a candidate measured.
type request struct {
	key    uint64
	search *search
}

// measureTogether deals with each search's next k candidates, and reads each sample once.
func (w *worker) measureTogether() {
	requests := w.requests[:0]
	for i := range w.searches {
		s := &w.searches[i]
		s.prune()
		n := min(s.keeper.k(), len(s.candidates))
		for _, c := range s.candidates[:n] {
			requests = append(requests, request{c.key, s})
		}
		s.candidates = slices.Delete(s.candidates, 0, n)
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.key, b.key) })
	w.requests = requests
	var sample Sample
	for i, r := range requests {
		if i == 0 || r.key != requests[i-1].key {
			sample = w.read(r.key)
		}
		if !w.going(i) {
			return
		}
		r.search.accept(r.search.hit(r.key, sample))
	}
}

// measureInTurn deals with all of a search's candidates, which have been ranked.
func (w *worker) measureInTurn(s *search) {
	candidates := s.candidates
	s.candidates, w.twinRun.leader = candidates[:0], 0
	for i, c := range candidates {
		switch {
		case !w.going(i):
			return
		case !s.needs(c):
		case s.holdersOnly:
			if c.reached {
				s.reached = append(s.reached, Neighbour{Key: c.key})
			}
		case s.forRow:
			hit := w.measureForRow(s, c)
			if s.accept(hit); c.reached {
				s.reached = append(s.reached, Neighbour{c.key, euclidean(s.ruler.metric, hit.Distance)})
			}
		default:
			hit, _ := w.measure(s, c.key)
			s.accept(hit)
		}
	}
}

// accept takes in a candidate that has been measured.
func (s *search) accept(hit Hit) {
	s.stats.Distances++
	if !s.forRow || hit.Distance < s.keeper.bound() {
		s.keeper.offer(hit)
		s.tightenToKept()
	}
}

// measure reads a sample and finds its exact distance.
func (w *worker) measure(s *search, key uint64) (Hit, []float32) {
	sample := w.read(key)
	if w.err != nil {
		return Hit{Distance: math.Inf(1)}, nil
	}
	return s.hit(key, sample), sample.Vector
}

// read leaves a failure in w.err. The sample's vector lasts until the next call.
func (w *worker) read(key uint64) Sample {
	sample, err := w.source.Sample(key, w.vector)
	w.err = cmp.Or(w.err, err)
	return sample
}

func (s *search) hit(key uint64, sample Sample) Hit {
	return Hit{Key: key, ID: sample.ID, Distance: s.ruler.to(sample.Vector), Payload: sample.Payload}
}
