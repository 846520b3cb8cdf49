package bisect

import (
	"context"
	"slices"
)

// An entrant is a sample on its way into a cell.
type entrant struct {
	place
	offset float32 // at least its distance from the anchor
	lift   float32 // at least its squared length
}

// Add puts samples into the index, all of them or none. Their keys must ascend from above
// [Index.LastKey].
//
// It reads the samples twice: to choose their cells, and then, with room made for exactly those,
// to write their codes in place. So it needs little memory besides the index.
func (ix *Index) Add(ctx context.Context, source Source, keys []uint64) error {
	if len(keys) == 0 {
		return nil
	}
	if err := checkKeys(keys, ix.LastKey()); err != nil {
		return err
	}
	s, entrants := &ix.current, make([]entrant, len(keys))
	err := s.inBatches(ctx, source, keys, func(e *encoder, first, n int) { ix.chooseCells(e, entrants[first:first+n]) })
	if err != nil {
		return err
	}
	sizes := s.lineUp(entrants)
	ix.reserve(sizes)
	err = s.inBatches(ctx, source, keys, func(e *encoder, first, n int) {
		if e.codes == nil {
			e.codes = s.newCodeList(n) // no later batch is larger
		}
		batch := entrants[first : first+n]
		e.encode(batch, e.codes, 0)
		for i, p := range batch {
			s.cells[p.cell].put(p.member, e.codes, i)
		}
	})
	if err == nil {
		ix.admit(keys, entrants, sizes)
	}
	return err
}

// lineUp numbers entrants after the members of their cells, and returns the sizes that the cells will have.
func (s *Snapshot) lineUp(entrants []entrant) []int {
	sizes := make([]int, len(s.cells))
	for c := range sizes {
		sizes[c] = len(s.cells[c].keys)
	}
	for i := range entrants {
		entrants[i].member = uint32(sizes[entrants[i].cell])
		sizes[entrants[i].cell]++
	}
	return sizes
}

// admit makes members of entrants whose codes are in place, which brings the cells to the given sizes.
func (ix *Index) admit(keys []uint64, entrants []entrant, sizes []int) {
	s := &ix.current
	for c, size := range sizes {
		if size == len(s.cells[c].keys) {
			continue
		}
		if c != s.outliers() {
			ix.publishGaps(c)
		}
		s.cells[c].grow(s.model, size)
	}
	s.keys, s.places, s.live = append(s.keys, keys...), slices.Grow(s.places, len(keys)), s.live+len(keys)
	for i, e := range entrants {
		s.cells[e.cell].admit(keys[i], e)
		s.places = append(s.places, e.place)
	}
}
