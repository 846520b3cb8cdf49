package bisect

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// countingSource counts the reads of single samples, and has rows.
type countingSource struct {
	*memorySource
	reads atomic.Int64
	rows  map[uint64]Row
}

func (s *countingSource) Sample(key uint64, buffer []float32) (Sample, error) {
	s.reads.Add(1)
	return s.memorySource.Sample(key, buffer)
}

func (s *countingSource) Row(key uint64) (Row, bool, error) {
	row, ok := s.rows[key]
	return row, ok, nil
}

// linked makes the rows of all samples, and checks them against a scan.
func linked(t *testing.T, m *Memory, width int) *countingSource {
	source := &countingSource{memorySource: &m.source, rows: map[uint64]Row{}}
	keys := slices.DeleteFunc(slices.Collect(m.index.Keys()), func(key uint64) bool { return m.source.samples[key].Vector == nil })
	links, err := m.index.Link(t.Context(), source, keys, width, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, key := range keys {
		source.rows[key] = links[i].Row
		m.index.SetReach(key, links[i].Row.Reach)
		if i%50 != 0 {
			continue
		}
		var want, got []float64
		for _, other := range keys {
			if other != key {
				want = append(want, oracle.Distance(plugin.L2, m.source.samples[key].Vector, m.source.samples[other].Vector))
			}
		}
		slices.Sort(want)
		for _, n := range links[i].Row.Neighbours {
			got = append(got, n.Distance)
		}
		got = append(got, links[i].Row.Reach)
		if !slices.EqualFunc(got, want[:width+1], func(a, b float64) bool { return a <= b*(1+1e-12) && b <= a*(1+1e-12) }) {
			t.Fatalf("row %d has distances and reach %v, want %v", key, got, want[:width+1])
		}
	}
	return source
}

func TestRowsNearManyCopiesReadFewOfThem(t *testing.T) {
	const n = 1000
	next := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, 5)), 48)
	i := 0
	m := filled(t, plugin.L2, n, func() []float32 {
		if i++; i%2 == 0 {
			return make([]float32, 48) // nearer to each of the others than they are to one another
		}
		return next()
	})
	if reads := linked(t, m, 16).reads.Load(); reads > 20*n {
		t.Errorf("%d rows took %d reads", n, reads)
	}
}

func TestARowEndsASearchNearItsSample(t *testing.T) {
	m := filled(t, plugin.L2, 1500, oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, 6)), 24))
	source := linked(t, m, 16)
	for id := 0; id < 1500; id += 110 {
		key := m.keys[strconv.Itoa(id)]
		stored := m.source.samples[key].Vector
		near := slices.Clone(stored)
		near[0] += 0.01
		for _, c := range []struct {
			Query
			ends bool
		}{
			{Query{Vector: near, K: 1}, true},
			{Query{Vector: near, K: 10}, true},
			{Query{Vector: stored, Self: key, K: 16}, true},
			{Query{Vector: stored, Self: key, K: 17}, false},
		} {
			c.Stats = new(plugin.Stats)
			hits, err := m.index.Snapshot().Search(t.Context(), source, c.Query)
			if err != nil {
				t.Fatal(err)
			}
			checkHits(t, m, c.Query, hits[0])
			if c.Stats.EndedByThreshold != c.ends || c.ends && c.Stats.RuledOut.Threshold < len(m.keys)-17 {
				t.Errorf("sample %d, K = %d: %+v", id, c.K, *c.Stats)
			}
		}
	}
}
