package bisect

import (
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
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

func liveKeys(m *Memory) []uint64 { return slices.Sorted(maps.Keys(m.source.samples)) }

func rowDistance(m *Memory, a, b uint64) float64 {
	return euclidean(m.metric, Distance(rowMetric(m.metric), m.source.samples[a].Vector, m.source.samples[b].Vector))
}

// linked makes the rows of all samples, and checks them against a scan.
func linked(t *testing.T, m *Memory, width int) *countingSource {
	source := &countingSource{memorySource: &m.source, rows: map[uint64]Row{}}
	keys := liveKeys(m)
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
				want = append(want, rowDistance(m, key, other))
			}
		}
		slices.Sort(want)
		for _, n := range links[i].Row.Neighbours {
			got = append(got, n.Distance)
		}
		got, want = append(got, links[i].Row.Reach), append(want, math.Inf(1))
		if !slices.Equal(got, want[:width+1]) {
			t.Fatalf("row %d has distances and reach %v, want %v", key, got, want[:width+1])
		}
	}
	return source
}

// withoutRereading makes each measurement a read, until the test ends.
func withoutRereading(t *testing.T) {
	usual := rereadFloats
	rereadFloats = 0
	t.Cleanup(func() { rereadFloats = usual })
}

func TestRowsOfOneCellShareTheirReads(t *testing.T) {
	const n = 4000
	m := filled(t, plugin.L2, n, oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, 4)), 3))
	if reads := linked(t, m, 16).reads.Load(); reads > 5*n {
		t.Errorf("%d rows took %d reads", n, reads)
	}
}

// The codes cannot tell these apart, and they are no twins, so each row measures them all.
func TestRowsOfNearCopiesShareTheirReads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each core has a group of its own
	const n, copies = 2000, 400
	noise := shapeNamed("gaussian").Vectors(rand.New(rand.NewPCG(*seed, 24)), 32)
	original, m := noise(), filled(t, plugin.L2, n, noise)
	for i := range copies {
		v := noise()
		for j := range v {
			v[j] = original[j] + v[j]*1e-4
		}
		if err := m.Add(Sample{ID: "copy" + strconv.Itoa(i), Vector: v}); err != nil {
			t.Fatal(err)
		}
	}
	if reads := linked(t, m, 16).reads.Load(); reads > copies*copies/4 {
		t.Errorf("%d near copies took %d reads", copies, reads)
	}
}

func TestRowsNearManyCopiesReadFewOfThem(t *testing.T) {
	withoutRereading(t)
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

// Short vectors among noise are within the reach of every row, until they have filled it.
func TestSamplesNearTheMeanEnterRowsWithFewReads(t *testing.T) {
	withoutRereading(t)
	const n, added, width = 500, 200, 4
	for _, c := range []struct {
		length float32
		batch  int
	}{{0, 1}, {0, added}, {0.2, added}} {
		next := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, 9)), 48)
		m := filled(t, plugin.L2, n, next)
		source, old := linked(t, m, width), len(m.keys)
		for i := range added {
			v := next()
			scaleInto(v, v, float64(c.length))
			if err := m.Add(Sample{ID: "short" + strconv.Itoa(i), Vector: v}); err != nil {
				t.Fatal(err)
			}
		}
		for key, row := range source.rows {
			m.index.SetReach(key, row.Reach)
		}
		short := liveKeys(m)[old:]
		if _, err := m.index.Link(t.Context(), source, short, width, short[0]); err != nil {
			t.Fatal(err)
		}
		for key, row := range source.rows { // those links were not stored, so no reach may have fallen
			if p, _ := m.index.current.find(key); m.index.current.cells[p.cell].reaches[p.member] != m.index.current.squaredReach(row.Reach) {
				t.Fatalf("%+v: Link changed the reach of row %d", c, key)
			}
		}
		source.reads.Store(0)
		for keys := range slices.Chunk(short, c.batch) {
			enter(t, m, source, keys, width)
		}
		if reads := source.reads.Load(); reads > added*n/4 {
			t.Errorf("%+v: %d samples among %d took %d reads", c, added, n, reads)
		}
		checkRows(t, m, source.rows)

		holders, err := m.index.Holders(t.Context(), source, short)
		if err != nil || !slices.Equal(holders, liveKeys(m)) {
			t.Errorf("%+v: %d of %d rows hold one of them: %v", c, len(holders), len(m.keys), err)
		}
	}
}

// enter makes the rows of some samples, and enters them in those of the samples before.
func enter(t *testing.T, m *Memory, source *countingSource, keys []uint64, width int) {
	links, err := m.index.Link(t.Context(), source, keys, width, keys[0])
	if err != nil {
		t.Fatal(err)
	}
	store := func(key uint64, row Row) {
		source.rows[key] = row
		m.index.SetReach(key, row.Reach)
	}
	for i, key := range keys {
		store(key, links[i].Row)
		for _, n := range links[i].Reached {
			row := source.rows[n.Key]
			row.Enter(Neighbour{key, n.Distance}, width)
			store(n.Key, row)
		}
	}
}

func checkRows(t *testing.T, m *Memory, rows map[uint64]Row) {
	for key, row := range rows {
		for other := range rows {
			listed := slices.ContainsFunc(row.Neighbours, func(n Neighbour) bool { return n.Key == other })
			if d := rowDistance(m, key, other); other != key && !listed && d < row.Reach {
				t.Fatalf("row %d is %v, and lacks %d at %v", key, row, other, d)
			}
		}
	}
}

func TestRowsFollowOneSampleAtATime(t *testing.T) {
	for i, shape := range oracle.Shapes {
		rng, metric := rand.New(rand.NewPCG(*seed, uint64(i))), metrics[(i+int(*seed))%3]
		next := blend(rng, metric, shape, 1+i)
		m := filled(t, metric, 2, next)
		source := linked(t, m, 1)
		for id := 2; id < 330; id++ {
			before := m.index
			if err := m.Add(Sample{ID: strconv.Itoa(id), Vector: next()}); err != nil {
				t.Fatal(err)
			}
			if m.index != before {
				for key, row := range source.rows {
					m.index.SetReach(key, row.Reach)
				}
			}
			enter(t, m, source, []uint64{m.lastKey}, 1)
		}
		checkRows(t, m, source.rows)
		for key, row := range source.rows {
			holders, err := m.index.Holders(t.Context(), source, []uint64{row.Neighbours[0].Key})
			if err != nil || !slices.Contains(holders, key) {
				t.Fatalf("%s: row %d is %v, but the holders are %v, %v", shape.Name, key, row, holders, err)
			}
		}
	}
}

// The answers here end close to a row's reach, on either side of it.
func TestARowEndsNoSearchThatGoesBeyondIt(t *testing.T) {
	const width = 6
	for _, metric := range []plugin.Metric{plugin.L2, plugin.Cosine} {
		rng := rand.New(rand.NewPCG(*seed, 12))
		next := oracle.Shapes[0].Vectors(rng, 3)
		m := filled(t, metric, 200, next)
		source, half := linked(t, m, width), keySet{}
		for _, key := range liveKeys(m) {
			half[key] = key%2 == 0
		}
		for id := 0; id < 200; id += 9 { // the rows still list these
			m.Remove(strconv.Itoa(id))
		}
		var queries []Query
		for _, key := range liveKeys(m) {
			stored, near := m.source.samples[key].Vector, next()
			for j := range near {
				near[j] = stored[j] + near[j]*float32(source.rows[key].Reach/20)
			}
			queries = append(queries,
				Query{Vector: near, K: width + rng.IntN(2), Stats: new(plugin.Stats)},
				Query{Vector: near, K: 1 + rng.IntN(4), Among: scanned{half}, Stats: new(plugin.Stats)},
				Query{Vector: stored, Self: key, K: 1 + rng.IntN(4), Among: scanned{half}, Stats: new(plugin.Stats)})
		}
		hits, err := m.index.Snapshot().Search(t.Context(), source, queries...)
		expectScan(t, metric, m.source.samples, queries, hits, err)
		if !slices.ContainsFunc(queries, func(q Query) bool { return q.Among != nil && q.Stats.EndedByThreshold }) {
			t.Errorf("%s: no row ended a filtered search", metric)
		}
	}
}
