package bisect

import "slices"

// The codes of all cells lie one after another in two slabs, so that a scan streams from one cell
// into the next and the slabs can have huge pages. A cell that outgrows its room moves out, and
// once many have, the slabs are laid afresh with room to grow.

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
			cell := &s.cells[c]
			cell.blocks = slices.Grow(cell.blocks, s.blockBytes(size)-len(cell.blocks))
			cell.whole = slices.Grow(cell.whole, size*s.wholeBytes()-len(cell.whole))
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
	var blockBytes, wholeBytes int
	for _, size := range sizes {
		blockBytes, wholeBytes = blockBytes+s.blockBytes(size), wholeBytes+size*s.wholeBytes()
	}
	blocks, whole := newSlab(blockBytes), newSlab(wholeBytes)
	for c, size := range sizes {
		cell, b, w := &s.cells[c], s.blockBytes(size), size*s.wholeBytes()
		cell.blocks, blocks = append(blocks[:0:b], cell.blocks...), blocks[b:]
		cell.whole, whole = append(whole[:0:w], cell.whole...), whole[w:]
	}
}

func newSlab(size int) []byte {
	slab := make([]byte, size)
	preferHugePages(slab)
	return slab
}
