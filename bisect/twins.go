package bisect

import (
	"slices"
	"sync"
)

// twins remembers samples that were found to have the same vector. A row needs the distances of
// its neighbours and not their IDs, so one read serves them all. Without that, each sample near a
// few thousand copies of one vector, such as the zero vector, would have to read every copy.
type twins struct {
	mu      sync.RWMutex
	leaders map[uint64]uint64 // a sample → one with the same vector that was measured before it
}

// A twinRun follows one search through candidates with equal bounds, as twins have.
type twinRun struct {
	lower    float32
	leader   uint64
	distance float64
	vector   []float32
}

// measureForRow is like measure, but reads no sample known to be a twin of the one before.
func (w *worker) measureForRow(s *search, c candidate) Hit {
	run := &w.twinRun
	follows := run.leader != 0 && c.lower == run.lower
	if follows && w.twins.leader(c.key) == run.leader {
		return Hit{Key: c.key, Distance: run.distance}
	}
	hit, vector := w.measure(s, c.key)
	if follows && slices.Equal(vector, run.vector) {
		w.twins.join(c.key, run.leader)
	} else {
		*run = twinRun{c.lower, w.twins.leader(c.key), hit.Distance, append(run.vector[:0], vector...)}
	}
	return hit
}

// isSpare reports whether the sorted candidates show that a search's sample can enter no row, because
// width + 2 copies of it came before. Each other sample, even one of those copies, has then been offered
// more of them than its row can list, so its reach ends at them. Without this, every zero vector
// added to a collection of noise would be measured against all of it.
func (w *worker) isSpare(s *search) bool {
	candidates, wanted, zero := s.candidates, s.K+1, s.loosen(0)
	if len(candidates) < wanted || candidates[wanted-1].lower > zero {
		return false
	}
	w.twinRun.leader = 0
	for _, c := range candidates {
		if c.key >= s.Self {
			continue
		}
		if c.lower > zero || w.measureForRow(s, c).Distance > 0 {
			return false
		}
		if wanted--; wanted == 0 {
			return true
		}
	}
	return false
}

func (t *twins) leader(key uint64) uint64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if leader, ok := t.leaders[key]; ok {
		return leader
	}
	return key
}

func (t *twins) join(key, leader uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leaders[key] = leader
}
