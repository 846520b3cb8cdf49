package bisect

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

type keySet map[uint64]bool

func (s keySet) Len() int                 { return len(s) }
func (s keySet) Contains(key uint64) bool { return s[key] }
func (s keySet) All() iter.Seq[uint64]    { return maps.Keys(s) }

// filled returns n samples of which the index was trained on the first 60%, less some removed.
func filled(t testing.TB, metric plugin.Metric, n int, next func() []float32) *Memory {
	m, err := NewMemory(metric)
	if err != nil {
		t.Fatal(err)
	}
	samples := make([]Sample, n)
	for i := range samples {
		samples[i] = Sample{ID: strconv.Itoa(i), Vector: next()}
	}
	if err := errors.Join(m.Add(samples[:n*3/5]...), m.Add(samples[n*3/5:]...)); err != nil {
		t.Fatal(err)
	}
	for i := 3; i < n; i += 11 {
		m.Remove(strconv.Itoa(i))
	}
	return m
}

// mixedQueries returns every kind of query: fresh and stored vectors, radii and subsets.
func mixedQueries(rng *rand.Rand, m *Memory, next func() []float32) []Query {
	keys := liveKeys(m)
	stored := func() uint64 { return keys[rng.IntN(len(keys))] }
	queries := make([]Query, 14)
	for i := range queries {
		q := Query{Vector: next(), K: []int{1, 10, 40}[i%3], Stats: new(plugin.Stats)}
		switch i % 7 {
		case 1:
			q.Vector = m.source.samples[stored()].Vector
		case 2:
			q.Self = stored()
			q.Vector = m.source.samples[q.Self].Vector
		case 3:
			q.K, q.Radius = i/7*5, new(Distance(m.metric, q.Vector, m.source.samples[stored()].Vector))
		case 4:
			among := keySet{m.lastKey + 5: true}
			for range []int{len(keys) / 50, len(keys) / 2}[i/7] {
				among[stored()] = true
			}
			q.Among = among
		case 5:
			q.Vector = oracle.Shapes[rng.IntN(len(oracle.Shapes))].Vectors(rng, m.dimension)()
		}
		queries[i] = q
	}
	return queries
}

func checkHits(t *testing.T, m *Memory, q Query, hits []Hit) {
	t.Helper()
	eligible := map[string][]float32{}
	for key, sample := range m.source.samples {
		if key != q.Self && (q.Among == nil || q.Among.Contains(key)) {
			eligible[sample.ID] = sample.Vector
		}
	}
	var matches []plugin.Match
	for _, hit := range hits {
		matches = append(matches, plugin.Match{ID: hit.ID, Distance: hit.Distance})
	}
	if err := oracle.Check(m.metric, eligible, plugin.Query{Vector: q.Vector, K: q.K, Radius: q.Radius}, matches); err != nil {
		t.Fatalf("%+v: %v", q, err)
	}
	out := q.Stats.RuledOut
	if q.Stats.Samples != len(m.keys) || q.Stats.Distances < len(hits) || min(out.Filter, out.Ball, out.Bisector, out.Frame, out.Code) < 0 {
		t.Fatalf("%d hits of %d samples came with %+v", len(hits), len(m.keys), *q.Stats)
	}
}

// checkBatch asks the queries together, checks each answer, and returns them.
func checkBatch(t *testing.T, m *Memory, queries []Query) [][]Hit {
	t.Helper()
	hits, err := m.Search(t.Context(), queries...)
	if err != nil {
		t.Fatal(err)
	}
	for i, q := range queries {
		checkHits(t, m, q, hits[i])
	}
	return hits
}

// eachCase runs a test for every shape and metric, over a spread of dimensions and sizes.
func eachCase(t *testing.T, test func(t *testing.T, rng *rand.Rand, metric plugin.Metric, n int, next func() []float32)) {
	dimensions, sizes := []int{1, 33, 2, 17, 3, 50, 7}, []int{40, 3600, 700, 3600, 500}
	i := 0
	for _, shape := range oracle.Shapes {
		for _, metric := range metrics {
			i++
			dimension, n := dimensions[i%len(dimensions)], sizes[i%len(sizes)]
			t.Run(fmt.Sprintf("%s/%s/%dx%d", shape.Name, metric, n, dimension), func(t *testing.T) {
				rng := rand.New(rand.NewPCG(*seed, uint64(i)))
				test(t, rng, metric, n, shape.Vectors(rng, dimension))
			})
		}
	}
}

func TestEveryTierGivesTheScansAnswer(t *testing.T) {
	eachCase(t, func(t *testing.T, rng *rand.Rand, metric plugin.Metric, n int, next func() []float32) {
		m := filled(t, metric, n, next)
		queries := mixedQueries(rng, m, next)
		want := checkBatch(t, m, queries)
		for _, tier := range kernel.Tiers() {
			previous := kernel.Use(tier)
			for i, q := range queries {
				if got, err := m.Search(t.Context(), q); err != nil || !reflect.DeepEqual(got[0], want[i]) {
					t.Errorf("%s: query %d alone gave %v, %v; in a batch, %v", tier.Name, i, got, err, want[i])
				}
			}
			kernel.Use(previous)
		}
	})
}

func TestEveryTierBuildsASoundIndex(t *testing.T) {
	for _, tier := range kernel.Tiers() {
		t.Run(tier.Name, func(t *testing.T) {
			defer kernel.Use(kernel.Use(tier))
			rng := rand.New(rand.NewPCG(*seed, 0))
			next := shapeNamed("falling variance").Vectors(rng, 41)
			m := filled(t, plugin.L2, 3500, next)
			if m.index.current.frame == nil {
				t.Error("data with a few strong directions got no frame")
			}
			checkBounds(t, m, next)
		})
	}
}

func shapeNamed(name string) oracle.Shape {
	return oracle.Shapes[slices.IndexFunc(oracle.Shapes, func(s oracle.Shape) bool { return s.Name == name })]
}

// A wrong bound seldom changes a top ten, so this asks for each of many samples at exactly its
// own distance, where any bound that is too high loses it.
func checkBounds(t *testing.T, m *Memory, next func() []float32) {
	keys := liveKeys(m)
	var queries []Query
	var targets []uint64
	for i := 0; i < len(keys); i += 1 + len(keys)/150 {
		target := m.source.samples[keys[i]].Vector
		q := Query{Vector: next()}
		if i%2 == 0 { // very near, where cancellation is worst
			q.Vector = slices.Clone(target)
			q.Vector[i%len(target)] *= 1 - 0x1p-20
		}
		q.Radius, q.Among = new(Distance(m.metric, q.Vector, target)), scanned{keySet{keys[i]: true}}
		queries, targets = append(queries, q), append(targets, keys[i])
	}
	hits, err := m.Search(t.Context(), queries...)
	if err != nil {
		t.Fatal(err)
	}
	for i, target := range targets {
		if len(hits[i]) != 1 {
			t.Fatalf("sample %d was ruled out at its own distance %v", target, *queries[i].Radius)
		}
	}
}

// scanned overstates its size, so that a search meets its keys by scanning.
type scanned struct{ keySet }

func (scanned) Len() int { return 1 << 30 }

func TestNoBoundExceedsTheTrueDistance(t *testing.T) {
	eachCase(t, func(t *testing.T, _ *rand.Rand, metric plugin.Metric, n int, next func() []float32) {
		checkBounds(t, filled(t, metric, n, next), next)
	})
}

func TestEachTestRulesSamplesOut(t *testing.T) {
	next := shapeNamed("falling variance").Vectors(rand.New(rand.NewPCG(1, 1)), 64)
	m := filled(t, plugin.L2, 8000, next)
	var stats plugin.Stats
	if _, err := m.Search(t.Context(), Query{Vector: next(), K: 10, Stats: &stats}); err != nil {
		t.Fatal(err)
	}
	if out := stats.RuledOut; min(out.Ball, out.Bisector, out.Frame, out.Code) == 0 || stats.Distances > 20 {
		t.Errorf("got %+v", stats)
	}
}

func TestRestoredIndexAnswersAndGrows(t *testing.T) {
	for _, metric := range metrics {
		rng := rand.New(rand.NewPCG(*seed, 3))
		next := shapeNamed("falling variance").Vectors(rng, 35)
		m := filled(t, metric, 3500, next)
		index := saved(t, m)
		if _, err := Restore(bytes.NewReader(index[:len(index)-1])); err == nil {
			t.Error("an index cut short was restored")
		}
		restore(t, m, index)
		if err := m.Add(Sample{ID: "7", Vector: next()}, Sample{ID: "new", Vector: next()}); err != nil {
			t.Fatal(err)
		}
		checkBounds(t, m, next)
		checkBatch(t, m, mixedQueries(rng, m, next))
	}
}

func TestSearchStopsWhenCancelled(t *testing.T) {
	next := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(1, 1)), 4)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := filled(t, plugin.L2, 50, next).Search(ctx, Query{Vector: next(), K: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

var seed = flag.Uint64("seed", 1, "seed of the random tests")
