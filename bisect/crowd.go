package bisect

import "errors"

// A sample near the data's mean is within the reach of nearly every row. A batch of such samples
// would take time and memory in proportion to its size times the number of rows, although only a few
// of them stay in each row.

// errCrowded stops a group of searches that keep reaching the same rows.
var errCrowded = errors.New("bisect: the samples reach too many rows")

// noteReached counts a row that a search has reached. One search alone never has too many.
func (w *worker) noteReached(s *search) {
	if w.reachedRows++; w.reachedRows/4 > w.live+s.K*len(w.searches) && w.err == nil {
		w.err = errCrowded
	}
}

// A crowd lowers the index's reaches as samples are linked, to what they will be once those have
// entered the rows, so that later samples of the batch reach fewer.
type crowd struct {
	*Index
	width   int
	offered map[uint64]*smallest[float64] // by row: the distances of its nearest entrants
	stored  map[place]float32             // the reaches to put back
}

// thin returns those of the rows that a sample can still enter after the ones before it.
func (c *crowd) thin(reached []Neighbour) (kept []Neighbour) {
	for _, n := range reached {
		entrants := c.offered[n.Key]
		if entrants == nil {
			entrants = &smallest[float64]{limit: c.width + 1}
			c.offered[n.Key] = entrants
		}
		if !entrants.offer(n.Distance) {
			continue
		}
		if kept = append(kept, n); entrants.full() {
			c.lower(n.Key, entrants.largest())
		}
	}
	return kept
}

func (c *crowd) lower(key uint64, reach float64) {
	s := &c.current
	p, _ := s.find(key)
	cell := &s.cells[p.cell]
	if _, ok := c.stored[p]; !ok {
		c.stored[p] = cell.reaches[p.member]
	}
	storeFloat(&cell.reaches[p.member], min(cell.reaches[p.member], s.squaredReach(reach)))
}

// restore puts the reaches back, since the caller may yet fail to store the rows.
func (c *crowd) restore() {
	for p, reach := range c.stored {
		storeFloat(&c.current.cells[p.cell].reaches[p.member], reach)
	}
}
