package bisect

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/bisectdb/bisectdb/bisect/parallel"
	"github.com/bisectdb/bisectdb/plugin"
)

// Search answers each query, nearest hit first. Several queries share their passes over the codes
// and use all cores. The source must hold every sample of the snapshot.
func (s *Snapshot) Search(ctx context.Context, source Source, queries ...Query) ([][]Hit, error) {
	if err := checkQueries(s.metric, s.dimension, queries); err != nil {
		return nil, err
	}
	hits := make([][]Hit, len(queries))
	err := s.inGroups(ctx, source, len(queries), func(w *worker, first int) error {
		for i := range w.searches {
			w.searches[i].start(s, s.metric, queries[first+i])
		}
		if err := w.run(); err != nil {
			return err
		}
		for i := range w.searches {
			hits[first+i] = w.searches[i].finish(s.live)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return hits, nil
}

// groupSize is the most searches that share a pass.
const groupSize = 256

var workers = sync.Pool{New: func() any { return new(worker) }}

// inGroups divides n searches among workers.
func (s *Snapshot) inGroups(ctx context.Context, source Source, n int, task func(w *worker, first int) error) error {
	groups := 1
	if n > 1 {
		cores := runtime.GOMAXPROCS(0)
		groups = (n + cores*groupSize - 1) / (cores * groupSize) * cores
	}
	return parallel.Chunks(ctx, n, max(1, (n+groups-1)/groups), func(start, end int) error {
		w := workers.Get().(*worker)
		defer w.release()
		w.prepare(ctx, s, source, end-start)
		return task(w, start)
	})
}

// A search is the state of one query.
//
// It compares samples by score: the squared distance between points, less the sample's lift under
// the dot metric. Since d² − ‖x‖² = ‖q‖² − 2⟨q,x⟩, that ranks samples by the dot product.
type search struct {
	Query
	*model
	ruler  ruler
	keeper keeper

	// A search for a row also finds the samples with keys below enterBelow that have the query
	// within their reach, and does not mind which of several equally near samples it gets.
	forRow      bool
	enterBelow  uint64
	holdersOnly bool // list those samples unmeasured, even if their reach is 0, and nothing else
	spare       bool // the query is a copy that can enter no row
	reached     []Neighbour

	point, coordinates, anchorDistances []float32

	drift           float32 // of the coordinates
	inShortCode     float32 // the squared length of what the search's probe was last aimed with
	uncoded         bool    // the query is an outlier, so no bound applies
	lifted          bool
	dotScale, shift float64 // under dot, score = shift + dotScale·distance

	limit      float32           // no sample with a greater score can be in the answer
	uppers     smallest[float32] // upper bounds on the best scores
	promises   smallest[float32] // the least bounds from short codes
	candidates []candidate
	best       candidatePlace
	triedRow   bool
	ended      bool // by a row

	lead []int // the cells nearest to the query, in order
	// listed, if not nil, holds the only members to consider: cell c's run from starts[c].
	listed, starts []uint32

	stats plugin.Stats
}

// A candidate is a sample that no bound has ruled out.
type candidate struct {
	lower   float32
	reached bool
	key     uint64
}

type candidatePlace struct {
	place
	upper float32
}

// start readies a search whose point, coordinates and anchorDistances have their room.
func (s *search) start(snapshot *Snapshot, metric plugin.Metric, q Query) {
	*s = search{
		Query: q, model: snapshot.model, ruler: newRuler(metric, q.Vector), lifted: metric == plugin.Dot,
		point: s.point, coordinates: s.coordinates, anchorDistances: s.anchorDistances,
		keeper: s.keeper, uppers: s.uppers, promises: s.promises, candidates: s.candidates[:0], lead: s.lead[:0],
		best: candidatePlace{upper: unbounded},
	}
	clear(s.point[s.dimension:])
	s.keeper.reset(&q)
	s.uppers.reset(s.keeper.k())
	s.promises.reset(promisesPerHit * max(1, min(q.K, snapshot.live)))
	if s.lifted {
		// Any length of query gives the same ranking, and that of the samples prunes best.
		factor := 1.0
		if norm := length(q.Vector); norm > 0 {
			factor, s.shift = s.typicalLength/norm, s.typicalLength*s.typicalLength
		}
		s.dotScale = 2 * factor * s.scale
		scaleInto(s.point, q.Vector, factor)
	} else {
		_, ok := s.model.point(s.point, q.Vector)
		s.uncoded = !ok
	}
	s.limit = math.MaxFloat32
	s.tightenToKept()
}

// tighten lowers the limit, given that the answer has no score above this one.
func (s *search) tighten(score float64) {
	s.limit = min(s.limit, s.loosen(score+s.shift*0x1p-18))
}

// tightenToKept lowers the limit to what the hits so far, or the radius, allow.
func (s *search) tightenToKept() {
	switch bound := s.keeper.bound(); {
	case s.lifted:
		s.tighten(s.shift + s.dotScale*bound)
	case bound < 0, bound == 0 && s.forRow:
		s.limit = -unbounded
	default:
		d := euclidean(s.ruler.metric, bound) * s.scale
		s.tighten(d * d)
	}
}

// finish returns the hits and reports the statistics.
func (s *search) finish(samples int) []Hit {
	if s.Stats != nil {
		out := &s.stats.RuledOut
		s.stats.Samples, s.stats.EndedByThreshold = samples, s.ended
		out.Code = samples - s.stats.Distances - out.Filter - out.Ball - out.Bisector - out.Frame - out.Threshold
		*s.Stats = s.stats
	}
	return s.keeper.best()
}

// resized returns a slice of length n with unspecified contents, reusing s if it can.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
