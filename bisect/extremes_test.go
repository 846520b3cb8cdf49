package bisect

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// blend draws mostly from one shape. The rest are from any other, or are what defeats rounding
// slack: earlier vectors a last digit apart or rescaled, and vectors with one number.
func blend(rng *rand.Rand, metric plugin.Metric, main oracle.Shape, dimension int) func() []float32 {
	usual := main.Vectors(rng, dimension)
	drawn := [][]float32{usual()}
	return func() []float32 {
		v, j := slices.Clone(drawn[rng.IntN(len(drawn))]), rng.IntN(dimension)
		switch rng.IntN(16) {
		case 0:
			v = oracle.Shapes[rng.IntN(len(oracle.Shapes))].Vectors(rng, dimension)()
		case 1, 2:
			v[j] = math.Nextafter32(v[j], 0)
		case 3:
			factor := []float32{-1, 0.3, 0x1p-60, 0x1p39, 0x1p41, 0}[rng.IntN(6)]
			for i := range v {
				v[i] *= factor
			}
		case 4:
			clear(v[:j])
			clear(v[j+1:])
		default:
			v = usual()
		}
		if CheckVector(metric, dimension, v) != nil {
			v = usual()
		}
		drawn = append(drawn, v)
		return v
	}
}

// scanOf answers a query by measuring everything with Distance. Unlike the oracle it allows
// nothing for rounding, so it also sees the order of samples that are a last digit apart.
func scanOf(metric plugin.Metric, samples map[uint64]Sample, q Query) []Hit {
	hits, ruler := []Hit{}, newRuler(metric, q.Vector)
	for key, sample := range samples {
		if d := ruler.to(sample.Vector); q.eligible(key) && (q.Radius == nil || d <= *q.Radius) {
			hits = append(hits, Hit{Key: key, ID: sample.ID, Distance: d})
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), strings.Compare(a.ID, b.ID)) })
	return hits[:min(len(hits), cmp.Or(q.K, len(hits)))]
}

func expectScan(t *testing.T, metric plugin.Metric, samples map[uint64]Sample, queries []Query, hits [][]Hit, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
		return
	}
	for i, q := range queries {
		if want := scanOf(metric, samples, q); !reflect.DeepEqual(hits[i], want) {
			t.Errorf("query %d gave %d hits, want %d\n%v\n%v", i, len(hits[i]), len(want), hits[i][:min(5, len(hits[i]))], want[:min(5, len(want))])
			return
		}
	}
}

func extremeQueries(m *Memory, next func() []float32) []Query {
	queries := []Query{{Vector: next(), K: math.MaxInt}, {Vector: next(), K: 3, Among: keySet{}}}
	for _, radius := range []float64{math.Inf(1), math.Inf(-1), -1, 0, math.SmallestNonzeroFloat64, math.MaxFloat64} {
		queries = append(queries, Query{Vector: next(), K: 4, Radius: &radius})
	}
	if m.metric != plugin.Cosine {
		queries = append(queries, Query{Vector: make([]float32, m.dimension), K: 5})
	}
	return queries
}

func TestBlendedDataGivesTheScansAnswerToTheBit(t *testing.T) {
	for i, shape := range oracle.Shapes {
		j := i + int(*seed)
		metric, dimension, n := metrics[j%3], []int{1, 24, 2, 40, 5}[j%5], []int{600, 3600, 900, 100}[j%4]
		t.Run(fmt.Sprintf("%s/%s/%dx%d", shape.Name, metric, n, dimension), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(*seed, uint64(i)))
			next := blend(rng, metric, shape, dimension)
			m := filled(t, metric, n, next)
			checkBounds(t, m, next)
			queries := slices.Concat(mixedQueries(rng, m, next), mixedQueries(rng, m, next), extremeQueries(m, next))
			hits, err := m.Search(t.Context(), queries...)
			expectScan(t, metric, m.source.samples, queries, hits, err)
			if n > 1000 {
				return
			}
			hits, err = m.index.Snapshot().Search(t.Context(), linked(t, m, 8), queries...)
			expectScan(t, metric, m.source.samples, queries, hits, err)

			table, err := NewTable(metric, dimension)
			if err == nil {
				_, err = table.Add(t.Context(), &m.source, liveKeys(m), nil)
			}
			if err != nil {
				t.Fatal(err)
			}
			hits, err = table.Snapshot().Search(t.Context(), &m.source, queries...)
			expectScan(t, metric, m.source.samples, queries, hits, err)
			hits, err = table.Snapshot().SearchAsPaper(t.Context(), &m.source, Procedure{Radii: []float64{-1, 0, 1}}, queries...)
			expectScan(t, metric, m.source.samples, queries, hits, err)
		})
	}
}

// Sums of levels are nearest to overflow in the widest vectors, when all their numbers are alike.
func TestWidestVectors(t *testing.T) {
	for _, metric := range metrics {
		rng := rand.New(rand.NewPCG(*seed, 7))
		m := filled(t, metric, 8, func() []float32 {
			v := slices.Repeat([]float32{float32(rng.NormFloat64())}, plugin.MaxDimension)
			v[rng.IntN(len(v))] *= 0.5
			return v
		})
		var queries []Query
		for _, sample := range m.source.samples {
			edge := Distance(metric, sample.Vector, m.source.samples[1].Vector)
			queries = append(queries, Query{Vector: sample.Vector, K: 2}, Query{Vector: sample.Vector, Radius: &edge})
		}
		for range 2 {
			hits, err := m.Search(t.Context(), queries...)
			expectScan(t, metric, m.source.samples, queries, hits, err)
			useFineCodes(t, m)
		}
	}
}

// The race detector sees only the Go tier's reads.
func TestSnapshotsAreSearchedWhileTheWriterAdds(t *testing.T) {
	tiers := kernel.Tiers()
	for i, tier := range []kernel.Tier{tiers[0], tiers[len(tiers)-1], tiers[len(tiers)-1]} {
		previous, metric := kernel.Use(tier), metrics[i]
		next := shapeNamed("drift").Vectors(rand.New(rand.NewPCG(*seed, 8)), 5+7*i)
		samples := make(Samples, 700)
		for j := range samples {
			samples[j] = Sample{ID: strconv.Itoa(j), Vector: next()}
		}
		keys := samples.Keys()
		ix, err := Build(t.Context(), metric, 5+7*i, samples, keys[:300])
		var searches sync.WaitGroup
		for end := 300; end < len(keys) && err == nil; end += 20 {
			live := map[uint64]Sample{}
			for _, key := range keys[:end] {
				if key%20 != 0 || key <= 300 {
					live[key] = samples[key-1]
				}
			}
			snapshot, queries := ix.Snapshot(), []Query{{Vector: samples[end].Vector, K: 5}}
			searches.Go(func() {
				hits, err := snapshot.Search(t.Context(), samples, queries...)
				expectScan(t, metric, live, queries, hits, err)
			})
			err = ix.Add(t.Context(), samples, keys[end:end+20])
			ix.Remove(keys[end+19 : end+20])
			ix.SetReach(keys[end-2], 1)
		}
		searches.Wait()
		kernel.Use(previous)
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestIndexRefusesBadInput(t *testing.T) {
	samples := Samples{{Vector: []float32{1, 2}}, {Vector: []float32{3, 4}}, {Vector: make([]float32, 99)}, {Vector: []float32{1, float32(math.NaN())}}}
	for _, keys := range [][]uint64{{1, 2, 2}, {2, 1}, {0, 1}, {1, 3}, {1, 4}, {1, 5}} {
		if _, err := Build(t.Context(), plugin.L2, 2, samples, keys); err == nil {
			t.Errorf("Build took keys %v", keys)
		}
	}
	ix, err := Build(t.Context(), plugin.L2, 2, samples, []uint64{1})
	if err != nil {
		t.Fatal(err)
	}
	for _, keys := range [][]uint64{{1}, {2, 2}, {2, 3}, {2, 4}} {
		if err := ix.Add(t.Context(), samples, keys); err == nil || ix.LastKey() != 1 {
			t.Errorf("adding keys %v gave %v, and the last key is %d", keys, err, ix.LastKey())
		}
	}
	for _, width := range []int{-2, 0, math.MaxInt} {
		if _, err := ix.Link(t.Context(), samples, []uint64{1}, width, 0); err == nil {
			t.Errorf("Link took width %d", width)
		}
	}
	if _, err := ix.Holders(t.Context(), samples, []uint64{3}); err == nil {
		t.Error("Holders took a vector of another dimension")
	}
	if d := Distance(plugin.L2, samples[2].Vector, samples[0].Vector); !math.IsNaN(d) {
		t.Errorf("vectors of different lengths are %v apart", d)
	}

	if err := ix.Add(t.Context(), samples, []uint64{2}); err != nil {
		t.Fatal(err)
	}
	ix.Remove([]uint64{1, 1})
	if hits, err := ix.Snapshot().Search(t.Context(), samples, Query{Vector: []float32{0, 0}, K: 2}); err != nil || len(hits[0]) != 1 {
		t.Errorf("after one of two samples was removed twice, a search gave %v, %v", hits, err)
	}
}

// Projecting rounds in proportion to a point's distance from the frame's centre, which here dwarfs
// the cells. Training would choose no frame for such data, but later samples may be anything.
func TestAFrameAllowsForItsRounding(t *testing.T) {
	const dimension = 16
	rng := rand.New(rand.NewPCG(*seed, 10))
	next := shapeNamed("tight clusters").Vectors(rng, dimension)
	m := filled(t, plugin.L2, 600, next)
	useRandomFrame(t, rng, m, dimension, dimension, 50)
	checkBounds(t, m, next)
}

// The typical sample sets the scale, so the squares of much shorter ones vanish in float32.
func TestBoundsAllowForUnderflow(t *testing.T) {
	for exponent := -80; exponent <= -60; exponent += 4 {
		rng := rand.New(rand.NewPCG(*seed, 11))
		noise := oracle.Shapes[0].Vectors(rng, 6)
		next := func() []float32 {
			v := noise()
			if rng.IntN(5) < 2 {
				scaleInto(v, v, math.Ldexp(1, exponent))
			} else {
				v[0] += 20
			}
			return v
		}
		m := filled(t, plugin.L2, 500, next)
		checkBounds(t, m, next)
		useFineCodes(t, m)
		checkBounds(t, m, next)
	}
}
