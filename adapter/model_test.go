package adapter

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// A model is a map of records that a collection must agree with.
type model struct {
	*testing.T
	rng     *rand.Rand
	next    func() []float32
	dir     string
	db      *DB
	c       *Collection
	records map[string]plugin.Record
	lastID  int
}

func newModel(t *testing.T, rng *rand.Rand, next func() []float32, opts ...CollectionOption) *model {
	m := &model{T: t, rng: rng, next: next, dir: t.TempDir(), records: map[string]plugin.Record{}}
	m.db, m.c = openDefault(t, m.dir, opts...)
	return m
}

func TestRandomOperationsAgreeWithAModel(t *testing.T) {
	metrics, dimensions := []plugin.Metric{plugin.L2, plugin.Cosine, plugin.L2, plugin.Dot, plugin.Cosine}, []int{3, 1, 19, 2, 7, 33, 5}
	for i, shape := range oracle.Shapes {
		j := i + int(*seed)
		metric, dimension, width := metrics[j%len(metrics)], dimensions[j%len(dimensions)], []int{16, 16, 3, 16, 1, 16}[j%6]
		t.Run(fmt.Sprintf("%s/%s/d=%d/width=%d/seed=%d", shape.Name, metric, dimension, width, *seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(*seed, uint64(i)))
			newModel(t, rng, shape.Vectors(rng, dimension), WithMetric(metric), WithRowWidth(width)).run(60)
		})
		if i%2 == int(*seed%2) {
			continue
		}
		t.Run(fmt.Sprintf("%s/%s/d=%d/width=all/seed=%d", shape.Name, metric, dimension, *seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(*seed, uint64(100+i)))
			newModel(t, rng, shape.Vectors(rng, dimension), WithMetric(metric), WithRowWidth(AllRows)).run(42)
		})
	}
}

func (m *model) run(steps int) {
	for step := range steps {
		m.step()
		m.checkSearches()
		if step%6 == 5 {
			m.checkRows()
			m.checkTable()
			m.checkThresholds()
			m.checkRecords()
			must(m.db.Check(m.Context()))
		}
	}
	noError(m, m.c.BuildRows(m.Context(), nil))
	m.reopen()
	m.checkRows()
	m.checkTable()
	m.checkNothingLeftOver()
}

func (m *model) step() {
	ctx := m.Context()
	switch op := m.rng.IntN(20); {
	case op < 6:
		m.upsert(m.fresh(1 + m.rng.IntN(3)))
	case op < 8:
		m.upsert(m.fresh(m.rng.IntN(120)))
	case op < 11:
		m.upsert(m.replacements(1 + m.rng.IntN(3)))
	case op < 14:
		m.delete(m.someIDs(1 + m.rng.IntN(2)))
	case op < 15:
		m.delete(m.someIDs(m.rng.IntN(1 + len(m.records))))
	case op < 17:
		records := append(m.fresh(m.rng.IntN(150)), m.replacements(m.rng.IntN(3))...)
		must(m.c.Load(ctx, Source{Records: stream(records)}))
		m.remember(records)
	case op < 18:
		for _, id := range m.someIDs(2) {
			r := m.records[id]
			r.Text, r.Metadata = "edited", map[string]any{"group": int64(m.rng.IntN(40))}
			noError(m, errors.Join(m.c.SetText(ctx, id, r.Text), m.c.SetMetadata(ctx, id, r.Metadata)))
			m.records[id] = r
		}
	case op < 19:
		filter, before := plugin.Equal("group", m.rng.IntN(40)), len(m.records)
		maps.DeleteFunc(m.records, func(_ string, r plugin.Record) bool { return filter.Match(r.Text, r.Metadata) })
		if deleted := must(m.c.DeleteWhere(ctx, filter)); deleted != before-len(m.records) {
			m.Fatalf("DeleteWhere removed %d records, want %d", deleted, before-len(m.records))
		}
	default:
		m.reopen()
	}
}

func (m *model) reopen() {
	noError(m, m.db.Close())
	m.db, m.c = openDefault(m, m.dir)
}

func (m *model) record(id string) plugin.Record {
	return plugin.Record{ID: id, Vector: m.next(), Text: "about " + id, Metadata: map[string]any{"group": int64(m.rng.IntN(40))}}
}

func (m *model) fresh(n int) (records []plugin.Record) {
	for range n {
		m.lastID++
		records = append(records, m.record(strconv.Itoa(m.lastID)))
	}
	return records
}

func (m *model) replacements(n int) (records []plugin.Record) {
	for _, id := range m.someIDs(n) {
		records = append(records, m.record(id))
	}
	return records
}

// someIDs returns n stored IDs, perhaps with repeats, or none if there are none.
func (m *model) someIDs(n int) (ids []string) {
	all := slices.Sorted(maps.Keys(m.records))
	for i := 0; i < n && len(all) > 0; i++ {
		ids = append(ids, all[m.rng.IntN(len(all))])
	}
	return ids
}

func (m *model) remember(records []plugin.Record) {
	for _, r := range records {
		m.records[r.ID] = r
	}
}

func (m *model) upsert(records []plugin.Record) {
	must(m.c.Upsert(m.Context(), records...))
	m.remember(records)
	if waiting := must(m.c.Info()).Waiting; waiting > 0 && len(records) > 0 {
		m.Fatalf("%d records wait for rows after an Upsert", waiting)
	}
}

func (m *model) delete(ids []string) {
	noError(m, m.c.Delete(m.Context(), append(ids, "never stored")...))
	for _, id := range ids {
		delete(m.records, id)
	}
}

func (m *model) checkSearches() {
	queries := []plugin.Query{
		{Vector: m.next(), K: 1},
		{Vector: m.next(), K: 10, WithVectors: true},
		{Vector: m.next(), K: 5, Filter: plugin.Less("group", 1+m.rng.IntN(2)*20)},
	}
	for _, id := range m.someIDs(2) {
		stored, k := m.records[id].Vector, 1+m.rng.IntN(20)
		near := slices.Clone(stored)
		near[0] *= 0.999
		other := m.next()
		queries = append(queries,
			plugin.Query{Vector: stored, K: k}, plugin.Query{Vector: near, K: 1 + k/4}, plugin.Query{ID: id, K: k},
			plugin.Query{ID: id, K: 2, Filter: plugin.Greater("group", 10)},
			plugin.Query{Vector: other, K: k % 3, Radius: new(oracle.Distance(m.c.Metric(), other, stored))})
	}
	batch := must(m.c.SearchBatch(m.Context(), queries))
	for i, q := range queries {
		if alone := must(m.c.Search(m.Context(), q)); !reflect.DeepEqual(alone, batch[i]) {
			m.Fatalf("%+v gave %v alone and %v in a batch", q, alone, batch[i])
		}
		m.checkAnswer(q, batch[i])
	}
}

func (m *model) checkAnswer(q plugin.Query, matches []plugin.Match) {
	m.Helper()
	eligible := map[string][]float32{}
	for id, r := range m.records {
		if id != q.ID && q.Filter.Match(r.Text, r.Metadata) {
			eligible[id] = r.Vector
		}
	}
	if q.ID != "" {
		q.Vector = m.records[q.ID].Vector
	}
	if err := oracle.Check(m.c.Metric(), eligible, q, matches); err != nil {
		m.Fatalf("%+v: %v", q, err)
	}
	for _, match := range matches {
		want := m.records[match.ID]
		if !q.WithVectors {
			want.Vector = nil
		}
		if got := (plugin.Record{ID: match.ID, Vector: match.Vector, Text: match.Text, Metadata: match.Metadata}); !reflect.DeepEqual(got, want) {
			m.Fatalf("a match holds %v, want %v", got, want)
		}
	}
}

func (m *model) checkRecords() {
	want := slices.Sorted(maps.Keys(m.records))
	var got []string
	for r, err := range m.c.Records(m.Context(), plugin.Filter{}, "") {
		if err != nil || !reflect.DeepEqual(r, m.records[r.ID]) || !reflect.DeepEqual(r, must(m.c.Get(m.Context(), r.ID))) {
			m.Fatalf("listed %v, %v; want %v", r, err, m.records[r.ID])
		}
		got = append(got, r.ID)
	}
	if count := must(m.c.Count(m.Context(), plugin.Filter{})); !slices.Equal(got, want) || count != len(want) {
		m.Fatalf("listed %q and counted %d, want %q", got, count, want)
	}
}

// rowDistance is the oracle's distance as a row holds it, and how far rounding may move it.
func (m *model) rowDistance(a, b []float32) (distance, tolerance float64) {
	if m.c.Metric() == plugin.Cosine {
		distance = math.Sqrt(2 * oracle.Distance(plugin.Cosine, a, b))
		return distance, 1e-13
	}
	distance = oracle.Distance(plugin.L2, a, b)
	return distance, oracle.Tolerance(plugin.L2, a, b, distance)
}

// checkRows reads each row and threshold from Badger, by its record's ID, and compares it with a
// scan of the records that the rows have caught up with.
func (m *model) checkRows() {
	st := m.c.hold()
	defer st.release()
	vectors := map[uint64][]float32{}
	for id, r := range m.records {
		vectors[must(st.keyOf(id))] = r.Vector
	}
	for key, vector := range vectors {
		if key >= st.Watermark {
			continue
		}
		var threshold float64
		noError(m, st.get(st.space.key(rowKind, key), func(payload []byte) (err error) {
			_, threshold, err = codec.DecodeRowHeader(payload)
			return err
		}))
		row, _, err := st.storedRow(key)
		noError(m, err)
		listed, nearest, previous := map[uint64]bool{key: true}, math.Inf(1), 0.0
		for _, n := range row.Neighbours {
			if vectors[n.Key] == nil || listed[n.Key] {
				m.Fatalf("row %d lists %d, which is gone or repeated", key, n.Key)
			}
			want, tolerance := m.rowDistance(vector, vectors[n.Key])
			if math.Abs(n.Distance-want) > tolerance || n.Distance < previous || n.Distance > row.Reach {
				m.Fatalf("row %d is %v; %d lies at %v", key, row, n.Key, want)
			}
			listed[n.Key], nearest, previous = true, min(nearest, n.Distance), n.Distance
		}
		for other, v := range vectors {
			if d, tolerance := m.rowDistance(vector, v); other < st.Watermark && !listed[other] && d+tolerance < row.Reach {
				m.Fatalf("row %d is %v, and lacks %d at %v", key, row, other, d)
			}
		}
		if n := len(row.Neighbours); n > st.nearWidth() || 2*n < st.nearWidth() && !math.IsInf(row.Reach, 1) || threshold != nearest/2 {
			m.Fatalf("row %d is %v with threshold %v", key, row, threshold)
		}
	}
}

func (m *model) checkNothingLeftOver() {
	st := m.c.hold()
	defer st.release()
	tableRows := 0
	if st.RowWidth == AllRows {
		tableRows = len(m.records)
	}
	for k, want := range map[kind]int{tableKind: tableRows, recordKind: len(m.records), idKind: len(m.records), rowKind: len(m.records), undoKind: 0} {
		got := 0
		noError(m, st.scan(st.space.key(k), st.space.key(k), func(*badger.Item) error { got++; return nil }))
		if got != want {
			m.Errorf("%d keys of kind %c are stored, want %d", got, k, want)
		}
	}
}
