package bisect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// tableOf returns a table of vectors, with their indexes for IDs.
func tableOf(t testing.TB, metric plugin.Metric, vectors ...[]float32) (*Table, Samples) {
	samples := make(Samples, len(vectors))
	for i, v := range vectors {
		samples[i] = Sample{ID: strconv.Itoa(i), Vector: v}
	}
	table, err := NewTable(metric, 0)
	if err == nil {
		_, err = table.Add(t.Context(), samples, samples.Keys(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return table, samples
}

func drawn(n int, next func() []float32) [][]float32 {
	vectors := make([][]float32, n)
	for i := range vectors {
		vectors[i] = next()
	}
	return vectors
}

// tableLike returns a table with the history of m: keys added in two parts, with every key that m
// has removed being taken out after each.
func tableLike(t *testing.T, m *Memory, next func() []float32) *Table {
	samples := make(Samples, m.lastKey)
	var removed []uint64
	for _, key := range samples.Keys() {
		if samples[key-1] = m.source.samples[key]; samples[key-1].Vector == nil {
			samples[key-1].Vector, removed = next(), append(removed, key)
		}
	}
	table, _ := tableOf(t, m.metric)
	for part := range slices.Chunk(samples.Keys(), len(samples)*2/3+1) {
		if _, err := table.Add(t.Context(), samples, part, nil); err != nil {
			t.Fatal(err)
		}
		table.Remove(removed)
	}
	return table
}

func TestTableSearchesAreExact(t *testing.T) {
	dimensions, sizes, tiers := []int{1, 33, 2, 17, 3, 50, 7}, []int{40, 600, 9, 200, 1100}, kernel.Tiers()
	i := int(*seed)
	for _, shape := range oracle.Shapes {
		for _, metric := range metrics {
			i++
			dimension, n, tier := dimensions[i%len(dimensions)], sizes[i%len(sizes)], tiers[i/4%len(tiers)]
			t.Run(fmt.Sprintf("%s/%s/%dx%d/%s", shape.Name, metric, n, dimension, tier.Name), func(t *testing.T) {
				defer kernel.Use(kernel.Use(tier))
				rng := rand.New(rand.NewPCG(*seed, uint64(i)))
				next := shape.Vectors(rng, dimension)
				m := filled(t, metric, n, next)
				table, queries := tableLike(t, m, next).Snapshot(), mixedQueries(rng, m, next)
				lowest, err := table.Search(t.Context(), &m.source, queries...)
				if err != nil {
					t.Fatal(err)
				}
				for j, q := range queries {
					checkHits(t, m, q, lowest[j])
					checkSum(t, q.Stats)
					for _, procedure := range proceduresFor(rng, lowest[j]) {
						paper, err := table.SearchAsPaper(t.Context(), &m.source, procedure, q)
						if err != nil || !reflect.DeepEqual(paper[0], lowest[j]) {
							t.Fatalf("%+v by %+v gave %v, %v; want %v", q, procedure, paper, err, lowest[j])
						}
						checkSum(t, q.Stats)
					}
				}
			})
		}
	}
}

// proceduresFor returns the default procedure, and one whose radii fall short of an answer's
// distances and on them.
func proceduresFor(rng *rand.Rand, answer []Hit) []Procedure {
	if len(answer) == 0 {
		return []Procedure{{}}
	}
	first, some := answer[0].Distance, answer[rng.IntN(len(answer))].Distance
	return []Procedure{{}, {Bisectors: 1 + rng.IntN(40), Radii: []float64{first - math.Abs(first)/2, first, some}}}
}

func checkSum(t *testing.T, s *plugin.Stats) {
	t.Helper()
	out := s.RuledOut
	if s.Distances+out.Filter+out.Ball+out.Bisector+out.Threshold != s.Samples || min(out.Ball, out.Bisector, out.Threshold) < 0 ||
		out.Threshold > 0 && !s.EndedByThreshold {
		t.Fatalf("the statistics do not add up: %+v", *s)
	}
}

// On a line every bound is tight, so slack that is too small shows at once.
func TestTableBoundsAllowForRounding(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	for _, unit := range []float64{1e-44, 1e-40, 1e-20, 1, 1e20, 1e33, 1e36} {
		next := func() []float32 {
			along := float64(rng.IntN(200)) * float64(float32(unit))
			return []float32{float32(along), float32(along)}
		}
		table, samples := tableOf(t, plugin.L2, drawn(100, next)...)
		for range 100 {
			q := Query{Vector: next()}
			q.Radius = new(Distance(plugin.L2, q.Vector, samples[rng.IntN(len(samples))].Vector))
			want := len(slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return oracle.Distance(plugin.L2, q.Vector, s.Vector) > *q.Radius }))
			lowest, err1 := table.Snapshot().Search(t.Context(), samples, q)
			paper, err2 := table.Snapshot().SearchAsPaper(t.Context(), samples, Procedure{}, q)
			if err := errors.Join(err1, err2); err != nil {
				t.Fatal(err)
			}
			if len(lowest[0]) != want || len(paper[0]) != want {
				t.Fatalf("within %v of %v lie %d samples, not %d or %d", *q.Radius, q.Vector, want, len(lowest[0]), len(paper[0]))
			}
		}
	}
}

func TestTableSnapshotsStayAsTheyWere(t *testing.T) {
	next := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, 0)), 3)
	table, samples := tableOf(t, plugin.L2, drawn(500, next)...)
	old, queries := table.Snapshot(), []Query{{Vector: next(), K: 7}, {Vector: samples[3].Vector, K: 1}}
	before, _ := old.Search(t.Context(), samples, queries...)
	for oldest := uint64(1); oldest <= 1000; oldest++ {
		samples = append(samples, Sample{ID: "new" + strconv.Itoa(len(samples)), Vector: next()})
		if _, err := table.Add(t.Context(), samples, []uint64{uint64(len(samples))}, nil); err != nil {
			t.Fatal(err)
		}
		table.Remove([]uint64{oldest})
		if slots := len(table.current.keys); slots > 600 {
			t.Fatalf("500 samples have come to take %d slots", slots)
		}
	}
	if after, err := old.Search(t.Context(), samples, queries...); err != nil || len(after[0]) != 7 || !reflect.DeepEqual(before, after) {
		t.Fatalf("a snapshot gave %v, and later %v, %v", before, after, err)
	}
	// The thresholds have followed every step, down and up.
	s := table.Snapshot()
	for i, sample := range samples[1000:] {
		want := math.Inf(1)
		for j, other := range samples[1000:] {
			if i != j {
				want = min(want, oracle.Distance(plugin.L2, sample.Vector, other.Vector))
			}
		}
		if slot, _ := s.find(uint64(1001 + i)); math.Abs(float64(s.nearest[slot])-want) > want*1e-7 {
			t.Fatalf("sample %d's nearest neighbour is at %v, not %v", i, want, s.nearest[slot])
		}
	}
}

func TestTableRefusesBadInputAndStaysWhole(t *testing.T) {
	table, samples := tableOf(t, plugin.L2, []float32{0, 0}, []float32{1, 1})
	samples = append(samples, Sample{ID: "good", Vector: []float32{2, 2}}, Sample{ID: "short", Vector: []float32{2}})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, keys := range [][]uint64{{2}, {3, 3}, {3, 4}, {3, 9}} {
		if _, err := table.Add(t.Context(), samples, keys, nil); err == nil {
			t.Errorf("adding keys %v succeeded", keys)
		}
	}
	if _, err := table.Add(cancelled, samples, []uint64{3}, nil); !errors.Is(err, context.Canceled) || table.Snapshot().Len() != 2 {
		t.Errorf("a cancelled Add gave %v and left %d samples", err, table.Snapshot().Len())
	}
	q := Query{Vector: []float32{0, 0}, K: 1}
	for _, procedure := range []Procedure{{Bisectors: -1}, {Radii: []float64{2, 1}}, {Radii: []float64{math.NaN()}}} {
		if _, err := table.Snapshot().SearchAsPaper(t.Context(), samples, procedure, q); !errors.Is(err, plugin.ErrBadQuery) {
			t.Errorf("%+v gave %v", procedure, err)
		}
	}
	if _, err := table.Snapshot().Search(t.Context(), samples, Query{Vector: []float32{0}, K: 1}); !errors.Is(err, plugin.ErrDimension) {
		t.Errorf("a short query gave %v", err)
	}
}

// A short, distant pair of pivots magnifies the rounding of the entries most.
func TestNoTableBoundExceedsTheDistance(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	for range 3000 {
		far := math.Ldexp(1, rng.IntN(275)-149)
		near := math.Ldexp(far, -rng.IntN(30))
		x, y, q := far, far+near*rng.Float64(), near*rng.Float64()
		terms := ballTerms(pivot{distance: math.Abs(y - q)})
		bisectorTerms(&terms, math.Abs(x-q), math.Abs(y-q), tableEntry(y-x))
		var lower, toX, toY [kernel.Lanes + 1]float32
		var want [len(lower)]float64
		for i := range lower {
			z := near * rng.Float64()
			toX[i], toY[i], want[i] = tableEntry(math.Abs(x-z)), tableEntry(math.Abs(y-z)), math.Abs(q-z)
		}
		kernel.Raise(lower[:], toY[:], toX[:], &toY[0], &terms)
		for i, got := range lower {
			if !(float64(got) <= want[i]) {
				t.Fatalf("pivots at %v and %v bound a distance of %v by %v", x, y, want[i], got)
			}
		}
	}
}
