package adapter

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// checkTable reads each table row from Badger, and compares it with the oracle's distances to the
// live records before it.
func (m *model) checkTable() {
	st := m.c.hold()
	defer st.release()
	if st.RowWidth != AllRows {
		return
	}
	vectors := map[uint64][]float32{}
	for id, r := range m.records {
		vectors[must(st.keyOf(id))] = r.Vector
	}
	for earlier, key := range slices.Collect(st.live.Between(firstKey, st.Watermark)) {
		row, i, found := must(st.tableRow(key)), 0, 0
		for _, run := range row.Keys {
			for other := run.First; other < run.First+run.Count; other, i = other+1, i+1 {
				if vectors[other] == nil {
					continue
				}
				found++
				want, tolerance := m.rowDistance(vectors[key], vectors[other])
				if got := float64(row.Distances[i]); !(math.Abs(got-want) <= tolerance+want*0x1p-24+0x1p-150 || math.IsNaN(got) && want > 0x1p120) {
					m.Fatalf("the table has %v from %d to %d, want %v", got, key, other, want)
				}
			}
		}
		if row.Distances == nil || found != earlier {
			m.Fatalf("table row %d has %d of the %d records before it", key, found, earlier)
		}
	}
}

func (m *model) checkThresholds() {
	ids, metric := m.someIDs(3), m.c.Metric()
	for _, id := range ids {
		v, other := m.records[id].Vector, m.records[ids[0]].Vector
		want := oracle.Distance(metric, v, other)
		if got := must(m.c.Distance(m.Context(), id, ids[0])); math.Abs(got-want) > oracle.Tolerance(metric, v, other, want) {
			m.Fatalf("the distance from %q to %q is %v, want %v", id, ids[0], got, want)
		}
		want = math.Inf(1)
		for otherID, r := range m.records {
			switch {
			case otherID == id:
			case metric == plugin.Cosine:
				want = min(want, oracle.Distance(metric, v, r.Vector)/4)
			default:
				want = min(want, oracle.Distance(plugin.L2, v, r.Vector)/2)
			}
		}
		if got := must(m.c.Threshold(m.Context(), id)); got != want && !(math.Abs(got-want) <= 1e-6*min(got, want)) {
			m.Fatalf("the threshold of %q is %v, want %v", id, got, want)
		}
	}
}

func TestRowsEndSearchesAtEveryWidth(t *testing.T) {
	records := gaussian("r", 300, 12)
	for _, metric := range []plugin.Metric{plugin.L2, plugin.Cosine} {
		var thresholds []float64
		for _, width := range []int{1, 4, DefaultRowWidth, AllRows} {
			_, c := openDefault(t, t.TempDir(), WithMetric(metric), WithRowWidth(width))
			must(c.Load(t.Context(), Source{Records: stream(records)}))
			thresholds = append(thresholds, must(c.Threshold(t.Context(), "r7")))
			waiting := must(c.Search(t.Context(), plugin.Query{ID: "r7", K: min(width, 30)}))
			noError(t, c.BuildRows(t.Context(), nil))
			thresholds = append(thresholds, must(c.Threshold(t.Context(), "r7")))

			var stats plugin.Stats
			near := slices.Clone(records[7].Vector)
			near[0] += 0.01
			expectNearest(t, c, plugin.Query{Vector: near, K: 1, Stats: &stats}, "r7")
			if !stats.EndedByThreshold || stats.RuledOut.Threshold == 0 {
				t.Errorf("%s, width %d: no threshold ended a search beside a record: %+v", metric, width, stats)
			}
			expectNearest(t, c, plugin.Query{ID: "r7", K: len(waiting), Stats: &stats}, idsOf(waiting)...)
			if !stats.EndedByThreshold || stats.Distances > len(waiting) {
				t.Errorf("%s, width %d: a record's neighbours did not come from its row: %+v", metric, width, stats)
			}
		}
		if len(slices.Compact(thresholds)) != 1 {
			t.Errorf("%s: the threshold depends on the width or on waiting rows: %v", metric, thresholds)
		}
	}
}

func TestThresholdAndDistanceNeedTheirRecords(t *testing.T) {
	_, c := openDefault(t, t.TempDir())
	must(c.Upsert(t.Context(), gaussian("r", 1, 3)...))
	if got := must(c.Threshold(t.Context(), "r0")); !math.IsInf(got, 1) {
		t.Errorf("the only record's threshold is %v", got)
	}
	_, thresholdErr := c.Threshold(t.Context(), "x")
	_, distanceErr := c.Distance(t.Context(), "r0", "x")
	if !errors.Is(thresholdErr, plugin.ErrNotFound) || !errors.Is(distanceErr, plugin.ErrNotFound) {
		t.Errorf("a missing record gave %v and %v", thresholdErr, distanceErr)
	}
}

func TestDamagedTableRowsAreMeasuredAgain(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 1))
	m := newModel(t, rng, oracle.Shapes[0].Vectors(rng, 3), WithRowWidth(AllRows))
	m.upsert(m.fresh(80))
	m.reopen()
	m.checkSearches()
	st := m.c.hold()
	space, measured := st.space, st.tableWriter.unstored
	if st.release(); len(measured) > 0 {
		t.Fatalf("reopening measured rows %v, which were stored", measured)
	}
	noError(t, m.db.write(t.Context(), remove(space.key(tableKind, 20)), entry{space.key(tableKind, 40), []byte("rubbish")},
		put(space.key(tableKind, 60), []byte{9}), put(space.key(tableKind, 70), []byte{0})))
	m.reopen()
	m.checkSearches()
	m.upsert(m.fresh(1))
	m.checkTable()
}

func TestTheTableHasALimit(t *testing.T) {
	_, c := openDefault(t, t.TempDir(), WithRowWidth(AllRows))
	records := gaussian("limit", MaxAllRowsRecords+1, 2)
	must(c.Load(t.Context(), Source{Records: stream(records[1:])}))
	_, upsertErr := c.Upsert(t.Context(), records[0])
	_, loadErr := c.Load(t.Context(), Source{Records: stream(records[:1])})
	for _, err := range []error{upsertErr, loadErr} {
		if !errors.Is(err, plugin.ErrSettings) || !strings.Contains(err.Error(), "default row width") {
			t.Errorf("one record too many gave %v", err)
		}
	}
	must(c.Upsert(t.Context(), records[1])) // a replacement needs no more room
	info := must(c.Info())
	text := must(json.Marshal(info))
	if info.Records != MaxAllRowsRecords || !strings.Contains(string(text), `"row_width":"all"`) || FormatRowWidth(info.RowWidth) != "all" {
		t.Errorf("Info is %v, or %s", info, text)
	}
}

func TestTableSearchesRunAlongsideWrites(t *testing.T) {
	db := must(Open("", InMemory()))
	defer db.Close()
	c, records := must(db.Collection("c", WithRowWidth(AllRows))), gaussian("r", 500, 4)
	must(c.Upsert(t.Context(), records...))
	var writer sync.WaitGroup
	writer.Go(func() {
		for _, r := range records[:100] { // enough to add a tile, and then to compact
			must(c.Upsert(t.Context(), r))
		}
	})
	for i := range 1000 {
		r := records[i%len(records)]
		expectNearest(t, c, plugin.Query{Vector: r.Vector, K: 1}, r.ID)
	}
	writer.Wait()
}
