package bisect

import (
	"context"
	"math"
	"sync"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
	"github.com/bisectdb/bisectdb/plugin"
)

// Search answers each query, nearest hit first. It keeps a lower bound on each sample's distance,
// from the ball test and the bisectors, and measures the sample with the lowest next. Several
// queries use all cores. The source is asked only for samples that may be in an answer.
func (s *TableSnapshot) Search(ctx context.Context, source Source, queries ...Query) ([][]Hit, error) {
	return s.searchEach(ctx, source, queries, (*tableSearch).lowestFirst)
}

var tableSearches = sync.Pool{New: func() any { return new(tableSearch) }}

func (s *TableSnapshot) searchEach(ctx context.Context, source Source, queries []Query, run func(*tableSearch)) ([][]Hit, error) {
	if err := checkQueries(s.metric, s.dimension, queries); err != nil {
		return nil, err
	}
	hits := make([][]Hit, len(queries))
	err := parallel.Each(ctx, len(queries), func(i int) error {
		t := tableSearches.Get().(*tableSearch)
		defer t.recycle()
		t.start(ctx, s, source, queries[i])
		run(t)
		if hits[i] = t.keeper.best(); t.Stats != nil {
			*t.Stats = t.stats
		}
		return t.err
	})
	if err != nil {
		return nil, err
	}
	return hits, nil
}

// A tableSearch is what every way of searching a table shares: the samples still open, the hits
// so far and the count of what was done.
type tableSearch struct {
	*TableSnapshot
	Query
	ctx    context.Context
	source Source
	err    error

	ruler   ruler
	squared float64 // the query's length
	keeper  keeper
	stats   plugin.Stats
	best    pivot // the nearest so far, or slot −1
	tableRoom
}

// tableRoom is the memory that one search leaves to the next.
type tableRoom struct {
	lower  []float32 // by slot: a bound on the Euclidean distance, or closed
	least  []float32 // of lower, by tile
	passed []pivot
	buffer []float32
}

// A pivot is a measured sample and its Euclidean distance from the query.
type pivot struct {
	slot     int
	distance float64
}

func (t *tableSearch) start(ctx context.Context, s *TableSnapshot, source Source, q Query) {
	t.TableSnapshot, t.Query, t.ctx, t.source = s, q, ctx, source
	t.ruler, t.squared = newRuler(s.metric, q.Vector), kernel.ExactDot(q.Vector, q.Vector)
	t.best, t.stats.Samples = pivot{-1, math.Inf(1)}, s.live
	t.keeper.reset(&q)
	t.buffer, t.lower = resized(t.buffer, s.dimension), append(t.lower[:0], s.blank...)
	if q.Among != nil || q.Self != 0 {
		for slot, key := range s.keys {
			if t.lower[slot] != closed && !q.eligible(key) {
				t.lower[slot] = closed
				t.stats.RuledOut.Filter++
			}
		}
	}
}

func (t *tableSearch) recycle() {
	*t = tableSearch{tableRoom: t.tableRoom}
	tableSearches.Put(t)
}

// open is the number of samples that are not yet accounted for.
func (t *tableSearch) open() int {
	out := &t.stats.RuledOut
	return t.live - t.stats.Distances - out.Filter - out.Ball - out.Bisector - out.Threshold
}

// measure finds a sample's distance and offers it as a hit. A failure is left in t.err.
func (t *tableSearch) measure(slot int) pivot {
	t.lower[slot] = closed
	if t.stats.Distances++; t.stats.Distances%256 == 0 {
		t.err = t.ctx.Err()
	}
	distance := t.ruler.to(t.vectors[slot])
	if distance <= t.keeper.bound() && t.err == nil {
		var sample Sample
		sample, t.err = t.source.Sample(t.keys[slot], t.buffer)
		t.keeper.offer(Hit{Key: t.keys[slot], ID: sample.ID, Distance: distance, Payload: sample.Payload})
	}
	if t.metric == plugin.Dot {
		return pivot{slot, Distance(plugin.L2, t.Vector, t.vectors[slot])}
	}
	return pivot{slot, euclidean(t.metric, distance)}
}

// within returns the greatest Euclidean distance at which a sample of that squared length can be
// within a radius in the metric's units. It is negative if there is none.
func (t *tableSearch) within(radius, square float64) float64 {
	if t.metric == plugin.Dot {
		squared := 2*radius + (t.squared+square)*rowSlack
		return math.Copysign(math.Sqrt(math.Abs(squared)), squared) * rowSlack
	}
	if radius < 0 {
		return -1
	}
	return euclidean(t.metric, radius) * rowSlack
}

// endsAt ends the search if a pivot's termination threshold allows. Every sample of the answer lies
// within d(q,p) + r of p, so there is none but p if its nearest neighbour is farther than that.
// With k = 1 and p the best, this is the paper's d(q,p) < θ(p).
func (t *tableSearch) endsAt(p pivot) bool {
	reach := p.distance + max(0, t.within(t.keeper.bound(), 0))
	if t.metric == plugin.Dot || atLeast(t.nearest[p.slot]) <= reach {
		return false
	}
	t.endByThreshold()
	return true
}

func (t *tableSearch) endByThreshold() {
	t.stats.EndedByThreshold = true
	t.stats.RuledOut.Threshold = t.open()
}

// atLeast and atMost bound the distance that an entry was rounded from.
func atLeast(entry float32) float64 { return float64(entry)*(1-kernel.TableSlack) - entryUnderflow }
func atMost(entry float32) float64  { return float64(entry)*(1+kernel.TableSlack) + entryUnderflow }
