package bisect

import "slices"

// The codes of all cells lie one after another in a slab for each kind, so that a scan streams from
// one cell into the next and the slabs can have huge pages. A cell that outgrows its room moves out,
// and once many have, the slabs are laid afresh with room to grow.

// reserve gives each cell the capacity for its size in members.
func (ix *Index) reserve(sizes []int) {
	s := &ix.current
	total := 0
	for c, size := range sizes {
		if total += size; size*s.wholeBytes() > cap(s.cells[c].whole) {
			ix.strays += size
		}
	}
	if ix.strays <= total/4 {
		for c, size := range sizes {
			wanted := s.codeBytes(size)
			for kind, codes := range s.cells[c].codes() {
				*codes = slices.Grow(*codes, wanted[kind]-len(*codes))
			}
		}
		return
	}
	if len(s.keys) > 0 {
		sizes = slices.Clone(sizes)
		for c := range sizes {
			sizes[c] += sizes[c]/8 + 4
		}
	}
	s.laySlabs(sizes)
	ix.strays = 0
}

// laySlabs moves the cells into new slabs, with room for the given numbers of members.
func (s *Snapshot) laySlabs(sizes []int) {
	for kind := range codeKinds {
		total := 0
		for _, size := range sizes {
			total += s.codeBytes(size)[kind]
		}
		slab := newSlab(total)
		for c, size := range sizes {
			codes, room := s.cells[c].codes()[kind], s.codeBytes(size)[kind]
			*codes, slab = append(slab[:0:room], *codes...), slab[room:]
		}
	}
}

func newSlab(size int) []byte {
	slab := make([]byte, size)
	preferHugePages(slab)
	return slab
}
