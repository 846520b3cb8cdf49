package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/kdtree"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// The ways of finding the nearest neighbour.
const (
	plainScan = iota // a loop in Go, which is the faster in few dimensions
	exactScan        // with the vectorised function that the table measures with
	kdTree           // stands for the paper's ANN
	oneRound         // the paper's procedure without a radius schedule
	withRadii        // and with one
	lowestFirst
	defaultIndex
	methods
)

// A method returns the distance to a query's nearest sample. It fills in stats, if it has any and
// that is not nil.
type method func(query []float32, stats *plugin.Stats) (float64, error)

// A result is what each method did on one set at one size.
type result struct {
	name         string
	n, dimension int
	outcomes     [methods]outcome
}

// An outcome is a mean over the queries.
type outcome struct {
	alpha   float64 // the share of samples that passed the ball test
	share   float64 // the share that was measured, which is αβ
	seconds float64
}

func (o outcome) beta() float64 { return o.share / o.alpha }

// study tries every method on the first n samples of a set, for each of the ascending sizes.
func (p plan) study(ctx context.Context, set dataSet, sizes ...int) (results []result, err error) {
	dimension := len(set.queries[0])
	table, err := bisect.NewTable(plugin.L2, dimension)
	if err != nil {
		return nil, err
	}
	for _, n := range sizes {
		log.Printf("%s, %d × %d", set.name, n, dimension)
		stored := set.stored[:n]
		if _, err := table.Add(ctx, stored, stored.Keys()[table.LastKey():], nil); err != nil {
			return nil, err
		}
		all, err := methodsFor(ctx, stored, table.Snapshot())
		if err != nil {
			return nil, err
		}
		r, truth := result{name: set.name, n: n, dimension: dimension}, nearestByOracle(stored, set.queries)
		runtime.GC()
		for i, m := range all {
			if r.outcomes[i], err = p.try(m, set.queries, truth); err != nil {
				return nil, fmt.Errorf("%s, %d × %d, method %d: %w", set.name, n, dimension, i, err)
			}
		}
		results = append(results, r)
	}
	return results, nil
}

func nearestByOracle(stored bisect.Samples, queries [][]float32) []float64 {
	truth := slices.Repeat([]float64{math.Inf(1)}, len(queries))
	for i, q := range queries {
		for _, sample := range stored {
			truth[i] = min(truth[i], oracle.Distance(plugin.L2, q, sample.Vector))
		}
	}
	return truth
}

// try checks a method's answers and counts its work, and then times it without statistics:
// the best of as many rounds of the queries as fit in p.timeEach.
func (p plan) try(m method, queries [][]float32, truth []float64) (o outcome, err error) {
	for i, q := range queries {
		var stats plugin.Stats
		got, err := m(q, &stats)
		if err != nil {
			return o, err
		}
		if !(math.Abs(got-truth[i]) <= oracle.Tolerance(plugin.L2, q, q, truth[i])) {
			return o, fmt.Errorf("query %d has its nearest sample at %v, not %v", i, truth[i], got)
		}
		all := float64(max(1, stats.Samples) * len(queries))
		o.alpha += float64(stats.Distances+stats.RuledOut.Bisector) / all
		o.share += float64(stats.Distances) / all
	}
	o.seconds = math.Inf(1)
	for began := time.Now(); math.IsInf(o.seconds, 1) || time.Since(began) < p.timeEach; {
		start := time.Now()
		for _, q := range queries {
			if _, err := m(q, nil); err != nil {
				return o, err
			}
		}
		o.seconds = min(o.seconds, time.Since(start).Seconds()/float64(len(queries)))
	}
	return o, nil
}

func methodsFor(ctx context.Context, stored bisect.Samples, table *bisect.TableSnapshot) (all [methods]method, err error) {
	index, err := bisect.Build(ctx, plugin.L2, len(stored[0].Vector), stored, stored.Keys())
	if err != nil {
		return all, err
	}
	radii, err := chooseRadii(ctx, stored, table)
	if err != nil {
		return all, err
	}
	asPaper := func(procedure bisect.Procedure) searcher {
		return func(ctx context.Context, source bisect.Source, queries ...bisect.Query) ([][]bisect.Hit, error) {
			return table.SearchAsPaper(ctx, source, procedure, queries...)
		}
	}
	return [methods]method{
		plainScan:    plainScanMethod(stored),
		exactScan:    exactScanMethod(stored),
		kdTree:       kdTreeMethod(stored),
		oneRound:     searchMethod(ctx, stored, asPaper(bisect.Procedure{})),
		withRadii:    searchMethod(ctx, stored, asPaper(bisect.Procedure{Radii: radii})),
		lowestFirst:  searchMethod(ctx, stored, table.Search),
		defaultIndex: searchMethod(ctx, stored, index.Snapshot().Search),
	}, nil
}

// chooseRadii returns the distances within which a half, and nine tenths, of the first samples have
// their nearest neighbour. With the last, unlimited round that makes the paper's three.
func chooseRadii(ctx context.Context, stored bisect.Samples, table *bisect.TableSnapshot) ([]float64, error) {
	var nearest []float64
	for i, sample := range stored[:min(200, len(stored))] {
		hits, err := table.Search(ctx, stored, bisect.Query{Vector: sample.Vector, Self: uint64(i + 1), K: 1})
		if err != nil {
			return nil, err
		}
		nearest = append(nearest, hits[0][0].Distance)
	}
	slices.Sort(nearest)
	return []float64{nearest[len(nearest)/2], nearest[len(nearest)*9/10]}, nil
}

type searcher func(context.Context, bisect.Source, ...bisect.Query) ([][]bisect.Hit, error)

func searchMethod(ctx context.Context, source bisect.Source, search searcher) method {
	return func(query []float32, stats *plugin.Stats) (float64, error) {
		hits, err := search(ctx, source, bisect.Query{Vector: query, K: 1, Stats: stats})
		if err != nil {
			return 0, err
		}
		return hits[0][0].Distance, nil
	}
}

func plainScanMethod(stored bisect.Samples) method {
	return func(query []float32, _ *plugin.Stats) (float64, error) {
		least := math.Inf(1)
		for _, sample := range stored {
			var sum float64
			for i, x := range sample.Vector[:len(query)] {
				d := float64(query[i]) - float64(x)
				sum += d * d
			}
			if sum < least {
				least = sum
			}
		}
		return math.Sqrt(least), nil
	}
}

func exactScanMethod(stored bisect.Samples) method {
	return func(query []float32, _ *plugin.Stats) (float64, error) {
		least := math.Inf(1)
		for _, sample := range stored {
			least = min(least, bisect.Distance(plugin.L2, query, sample.Vector))
		}
		return least, nil
	}
}

func kdTreeMethod(stored bisect.Samples) method {
	point := func(v []float32) kdtree.Point {
		p := make(kdtree.Point, len(v))
		for i, x := range v {
			p[i] = float64(x)
		}
		return p
	}
	points := make(kdtree.Points, len(stored))
	for i, sample := range stored {
		points[i] = point(sample.Vector)
	}
	tree := kdtree.New(points, false)
	return func(query []float32, _ *plugin.Stats) (float64, error) {
		_, squared := tree.Nearest(point(query))
		return math.Sqrt(squared), nil
	}
}
