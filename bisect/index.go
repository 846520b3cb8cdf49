package bisect

import (
	"iter"
	"math"
	"slices"
	"sync"
)

// An Index holds the codes of a changing set of samples. It has one writer: its methods must not
// run concurrently with each other, though they may with searches of its snapshots.
type Index struct {
	current Snapshot
	strays  int // members of the cells that have moved out of the slabs
	// gapsByCell is the writer's copy of the gaps, transposed into the order in which Add lowers them.
	gapsByCell []float32
	gapLocks   []sync.Mutex // one for each cell's part of it
}

// A Snapshot is an [Index] as it stood at one moment. It is safe for concurrent use.
type Snapshot struct {
	*model
	// cells has one cell for each anchor, then one without codes for the outliers.
	cells []cell
	// gaps[j][k] is at most d²(x, anchor j) − d²(x, anchor k) for every member x of cell k: how far
	// the cell stays from that bisector. Gaps only fall, which is safe for older snapshots too, so
	// all share one table and access it atomically.
	gaps []float32

	keys   []uint64 // ascending, removed ones included
	places []place  // of each key
	live   int

	twins *twins
}

// A place is a member of a cell.
type place struct{ cell, member uint32 }

func newIndex(m *model) *Index {
	gaps := slices.Repeat([]float32{unbounded}, m.cells()*m.cells())
	return &Index{gapsByCell: slices.Clone(gaps), gapLocks: make([]sync.Mutex, m.cells()), current: Snapshot{
		model: m, cells: make([]cell, m.cells()+1), gaps: gaps,
		twins: &twins{leaders: map[uint64]uint64{}},
	}}
}

// Snapshot returns the index as it stands. It takes time in proportion to √n.
func (ix *Index) Snapshot() *Snapshot {
	s := ix.current
	s.cells = slices.Clone(s.cells)
	return &s
}

// LastKey returns the highest key ever added, or 0.
func (ix *Index) LastKey() uint64 { return last(ix.current.keys) }

func last(keys []uint64) uint64 {
	if len(keys) > 0 {
		return keys[len(keys)-1]
	}
	return 0
}

// Keys lists, in ascending order, every key added since the index was built, removed or not.
func (ix *Index) Keys() iter.Seq[uint64] { return slices.Values(ix.current.keys) }

// Remove takes samples out of the index. Keys that are not in it are ignored.
func (ix *Index) Remove(keys []uint64) {
	s := &ix.current
	members := map[uint32][]uint32{}
	for _, key := range keys {
		if p, ok := s.find(key); ok {
			members[p.cell] = append(members[p.cell], p.member)
		}
	}
	for cell, doomed := range members {
		s.live -= s.cells[cell].kill(doomed)
	}
}

// SetReach records the reach of a sample's row. [Index.Link] and [Index.Holders] rely on it never
// being below the stored row's. A new index knows no reaches, whether it was built or read.
func (ix *Index) SetReach(key uint64, reach float64) {
	s := &ix.current
	if p, ok := s.find(key); ok {
		s.cells[p.cell].setReach(p.member, s.squaredReach(reach))
	}
}

// squaredReach returns a reach as a cell holds it.
func (m *model) squaredReach(reach float64) float32 {
	squared := m.loosen(reach * m.scale * reach * m.scale)
	if reach > 0 { // nothing can enter a row of reach 0, so that value must stay distinct
		squared = math.Nextafter32(squared, math.MaxFloat32)
	}
	return squared
}

// Stale reports whether, after that many more samples, building afresh would repay its cost:
// because the samples have doubled since training, or a quarter of them have been removed.
func (ix *Index) Stale(adding int) bool {
	s := &ix.current
	const tooFewToMatter = 32
	return len(s.keys)+adding >= 2*s.trainedOn+tooFewToMatter || len(s.keys)-s.live > len(s.keys)/4+tooFewToMatter
}

// find locates a live sample.
func (s *Snapshot) find(key uint64) (place, bool) {
	n := uint64(len(s.keys))
	if n == 0 || key < s.keys[0] || key > s.keys[n-1] {
		return place{}, false
	}
	// Keys rise by at least 1, which narrows the search to one step when they have no holes.
	low, high := n-1-min(n-1, s.keys[n-1]-key), min(n-1, key-s.keys[0])
	i, ok := slices.BinarySearch(s.keys[low:high+1], key)
	if !ok {
		return place{}, false
	}
	p := s.places[int(low)+i]
	return p, !s.cells[p.cell].isDead(p.member)
}

func (s *Snapshot) outliers() int { return len(s.cells) - 1 }
