package bisect

import (
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/plugin"
)

// rowSlack covers the rounding of the float64 distances that meet in a triangle inequality.
const rowSlack = 1 + 1e-9

// tryRow ends search i if the row of sample x proves to hold the whole answer. That is the paper's
// termination threshold, extended to k-NN: with r the answer's greatest distance, every sample in
// it lies within d(q,x) + r of x, and the row lists all that lie within its reach.
//
// The row costs a read, so a search makes one attempt, and only when the codes promise success.
func (w *worker) tryRow(i int, x candidatePlace) {
	s := &w.searches[i]
	if s.triedRow || s.forRow || s.lifted || s.uncoded || x.upper == unbounded || w.err != nil {
		return
	}
	cell := &w.cells[x.cell]
	reach, near := sqrt(max(0, loadFloat(&cell.reaches[x.member]))), sqrt(max(0, x.upper))
	if near+sqrt(max(0, s.limit)) >= reach && 8*near >= reach {
		return
	}
	s.triedRow = true
	key := cell.keys[x.member]
	row, ok, err := w.source.Row(key)
	if !ok || err != nil {
		w.err = err
		return
	}
	var toX float64
	if key != s.Self {
		hit, _ := w.measure(s, key)
		toX = euclidean(s.metric, hit.Distance)
	}
	keys, ok := w.answerWithin(s, Neighbour{Key: key}, row, toX)
	if !ok {
		return
	}
	// Start again with those samples alone, so that none is counted twice. The limit still holds.
	s.ended, s.candidates = true, s.candidates[:0]
	s.keeper.reset(&s.Query)
	s.uppers.reset(s.keeper.k())
	w.approach(i)
	s.stats = plugin.Stats{}
	s.stats.RuledOut.Threshold = w.live - w.list(s, slices.Values(keys))
}

// answerWithin returns the eligible samples, of x and its row, that may be in the answer. It
// reports whether no other can be.
func (w *worker) answerWithin(s *search, x Neighbour, row Row, toX float64) (keys []uint64, ok bool) {
	r := float64(sqrt(max(0, s.limit))) / s.scale
	if s.limit >= unbounded {
		r = math.Inf(1)
	}
	for _, n := range append([]Neighbour{x}, row.Neighbours...) {
		if n.Distance > (toX+r)*rowSlack {
			break
		}
		if _, live := w.find(n.Key); live && s.eligible(n.Key) {
			if keys = append(keys, n.Key); len(keys) == s.keeper.k() {
				r = min(r, toX+n.Distance)
			}
		}
	}
	return keys, (toX+r)*rowSlack < row.Reach
}
