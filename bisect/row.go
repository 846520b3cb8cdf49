package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/bisectdb/bisectdb/plugin"
)

// A Neighbour is a sample and its Euclidean distance from another. Under the cosine metric that
// is the distance between their unit vectors.
type Neighbour struct {
	Key      uint64
	Distance float64
}

// A Row lists the samples nearest to one sample, nearest first.
type Row struct {
	Neighbours []Neighbour
	// Reach is the distance strictly within which the row lists every sample. It lists none that
	// is farther, and may list some that are exactly as far.
	Reach float64
}

// Threshold is half the distance to the nearest neighbour, or +Inf if there is none. A query
// nearer to the sample than this has it as its nearest.
func (r *Row) Threshold() float64 {
	if len(r.Neighbours) == 0 {
		return r.Reach / 2
	}
	return r.Neighbours[0].Distance / 2
}

// Enter adds a sample that is within reach and not yet listed, and reports whether it was. If that
// makes the row longer than width, the farthest entry leaves and sets the reach.
func (r *Row) Enter(n Neighbour, width int) bool {
	if n.Distance >= r.Reach || slices.ContainsFunc(r.Neighbours, func(old Neighbour) bool { return old.Key == n.Key }) {
		return false
	}
	i, _ := slices.BinarySearchFunc(r.Neighbours, n, func(a, b Neighbour) int { return cmp.Compare(a.Distance, b.Distance) })
	r.Neighbours = slices.Insert(r.Neighbours, i, n)
	r.trim(width)
	return true
}

func (r *Row) trim(width int) {
	if len(r.Neighbours) > width {
		r.Neighbours, r.Reach = r.Neighbours[:width], r.Neighbours[width].Distance
	}
}

// A Link is what one sample contributes to the distance rows.
type Link struct {
	Row Row
	// Reached lists the samples whose rows this one may have to enter.
	Reached []Neighbour
}

// Link works out the rows of samples in the index, whose keys ascend. In the same pass it finds,
// among the samples with keys below enterBelow, those that have each within their reach.
// Samples must enter the rows in order of key, and no row may be longer than width.
func (ix *Index) Link(ctx context.Context, source Source, keys []uint64, width int, enterBelow uint64) ([]Link, error) {
	if width < 1 || width >= math.MaxInt32 {
		return nil, fmt.Errorf("%w: a row width of %d", plugin.ErrSettings, width)
	}
	links := make([]Link, len(keys))
	if err := ix.link(ctx, source, keys, links, width, enterBelow); !errors.Is(err, errCrowded) {
		return links, err
	}
	c := crowd{ix, width, map[uint64]*smallest[float64]{}, map[place]float32{}}
	defer c.restore()
	for start, size := 0, 1; start < len(keys); {
		end := min(start+size, len(keys))
		switch err := ix.link(ctx, source, keys[start:end], links[start:end], width, enterBelow); {
		case errors.Is(err, errCrowded):
			size = max(1, size/4)
		case err != nil:
			return nil, err
		default:
			for ; start < end; start++ {
				links[start].Reached = c.thin(links[start].Reached)
			}
			size *= 2
		}
	}
	return links, nil
}

func (ix *Index) link(ctx context.Context, source Source, keys []uint64, links []Link, width int, enterBelow uint64) error {
	return ix.searchAround(ctx, source, keys, width+1,
		func(s *search) { s.enterBelow = enterBelow },
		func(i int, s *search) {
			row := Row{Reach: math.Inf(1)}
			for _, hit := range s.keeper.best() {
				row.Neighbours = append(row.Neighbours, Neighbour{hit.Key, euclidean(s.ruler.metric, hit.Distance)})
			}
			row.trim(width)
			links[i] = Link{row, s.reached}
		})
}

// Holders returns, in ascending order, the samples whose rows may list any of the given ones.
// Those need not be in the index, but the source must have them, and their keys must ascend.
func (ix *Index) Holders(ctx context.Context, source Source, keys []uint64) ([]uint64, error) {
	var mu sync.Mutex
	holders := map[uint64]struct{}{}
	err := ix.searchAround(ctx, source, keys, 1,
		func(s *search) { s.enterBelow, s.holdersOnly, s.limit = math.MaxUint64, true, -unbounded },
		func(_ int, s *search) {
			mu.Lock()
			defer mu.Unlock()
			for _, n := range s.reached {
				holders[n.Key] = struct{}{}
			}
		})
	if errors.Is(err, errCrowded) { // naming every row once is cheaper
		return ix.current.withRows(), nil
	}
	return slices.Sorted(maps.Keys(holders)), err
}

// withRows returns the keys of the live samples that have a reach, in ascending order.
func (s *Snapshot) withRows() (keys []uint64) {
	for i, p := range s.places {
		if cell := &s.cells[p.cell]; !cell.isDead(p.member) && cell.reaches[p.member] != noReach {
			keys = append(keys, s.keys[i])
		}
	}
	return keys
}

// searchAround runs a search for a row from each of the samples. It groups them by cell, so that
// the searches of a group read the same codes and vectors.
func (ix *Index) searchAround(ctx context.Context, source Source, keys []uint64, k int, adjust func(*search), done func(int, *search)) error {
	snapshot := &ix.current
	order := snapshot.orderByCell(keys)
	return snapshot.inGroups(ctx, source, len(keys), func(w *worker, first int) error {
		group, own := order[first:][:len(w.searches)], make([]uint64, len(w.searches))
		slices.Sort(group)
		for i, at := range group {
			own[i] = keys[at]
		}
		err := checkedVectors(source, snapshot.metric, snapshot.dimension, own, func(i int, vector []float32) {
			s := &w.searches[i]
			s.start(snapshot, rowMetric(snapshot.metric), Query{Vector: slices.Clone(vector), K: k, Self: own[i]})
			s.forRow = true
			adjust(s)
		})
		if err != nil {
			return err
		}
		if len(group) > 1 {
			w.rereader.reset(source)
			w.source = &w.rereader
		}
		if err := w.run(); err != nil {
			return err
		}
		for i, at := range group {
			done(at, &w.searches[i])
		}
		return nil
	})
}

// orderByCell returns the positions of the keys, with those of each cell together.
func (s *Snapshot) orderByCell(keys []uint64) []int {
	order, cells := make([]int, len(keys)), make([]uint32, len(keys))
	for i, key := range keys {
		p, _ := s.find(key)
		order[i], cells[i] = i, p.cell
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(cells[a], cells[b]), a-b) })
	return order
}
