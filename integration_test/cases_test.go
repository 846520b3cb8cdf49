package integration_test

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// The tests here are cases that other vector stores have got wrong.

var (
	everyWidth  = []int{1, adapter.DefaultRowWidth, adapter.AllRows}
	everyMetric = []plugin.Metric{plugin.L2, plugin.Cosine, plugin.Dot}
)

// A fixture is one collection on disk, which a test can reopen.
type fixture struct {
	*adapter.Collection
	db  *adapter.DB
	dir string
}

func newFixture(t testing.TB, opts ...adapter.CollectionOption) *fixture {
	t.Helper()
	f := &fixture{dir: t.TempDir()}
	f.db = openStore(t, f.dir)
	f.Collection = openCollection(t, f.db, "default", opts...)
	return f
}

func (f *fixture) reopen(t testing.TB, opts ...adapter.Option) {
	t.Helper()
	closeStore(t, f.db)
	f.db = openStore(t, f.dir, opts...)
	f.Collection = openCollection(t, f.db, "default")
}

// beforeAndAfterReopening runs a check twice.
func (f *fixture) beforeAndAfterReopening(t testing.TB, check func(c *adapter.Collection)) {
	t.Helper()
	check(f.Collection)
	f.reopen(t)
	check(f.Collection)
}

// atEachWidth runs a test on an empty collection of each row width.
func atEachWidth(t *testing.T, metric plugin.Metric, test func(t *testing.T, f *fixture)) {
	for _, width := range everyWidth {
		t.Run(fmt.Sprintf("%s/width=%s", metric, adapter.FormatRowWidth(width)), func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, adapter.WithMetric(metric), adapter.WithRowWidth(width)))
		})
	}
}

func nearest(k int, vector ...float32) plugin.Query { return plugin.Query{Vector: vector, K: k} }

func TestPointsFarFromTheOrigin(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		upsert(t, f.Collection, point("c", 4000000, 4000000), point("b", 4000007, 4000003), point("a", 4000900, 4000300))
		q := nearest(3, 4000001, 4000001)
		alone := expectNearest(t, f.Collection, q, "c", "b", "a")
		batch, err := f.SearchBatch(t.Context(), slices.Repeat([]plugin.Query{q}, 40))
		if err != nil || alone[0].Distance != math.Sqrt2 || !reflect.DeepEqual(batch, slices.Repeat([][]plugin.Match{alone}, 40)) {
			t.Fatalf("alone %v; in a batch %v, %v", alone, batch, err)
		}
	})
}

func TestStoredVectorIsAtDistanceZero(t *testing.T) {
	for _, metric := range []plugin.Metric{plugin.L2, plugin.Cosine} {
		atEachWidth(t, metric, func(t *testing.T, f *fixture) {
			records := gaussian(newRand(), "", 200, 33)
			upsert(t, f.Collection, records...)
			for _, r := range records {
				if d := expectNearest(t, f.Collection, nearest(1, r.Vector...), r.ID)[0].Distance; d != 0 || math.Signbit(d) {
					t.Fatalf("%s is at %v from itself", r.ID, d)
				}
			}
		})
	}
}

func TestFewerRecordsThanK(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		expectNearest(t, f.Collection, nearest(4, 1, 2))
		expectNearest(t, f.Collection, plugin.Query{Vector: []float32{1, 2}, K: 4, Filter: plugin.Exists("a")})
		upsert(t, f.Collection, point("a", 0, 0))
		expectNearest(t, f.Collection, nearest(4, 1, 2), "a")
		expectNearest(t, f.Collection, nearest(math.MaxInt, 1, 2), "a")
	})
}

func TestBadVectorsStoreNothing(t *testing.T) {
	for _, metric := range everyMetric {
		c := openCollection(t, openStore(t, ""), "default", adapter.WithMetric(metric))
		bad := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}
		if metric == plugin.Cosine {
			bad = append(bad, 0)
		}
		for _, x := range bad {
			expectError(t, errorOf(c.Upsert(t.Context(), point("fine", 1, 2), point("culprit", 0, float32(x)))), plugin.ErrBadVector, "culprit")
			expectError(t, errorOf(c.Search(t.Context(), nearest(1, 0, float32(x)))), plugin.ErrBadVector)
		}
		expectCount(t, c, plugin.Filter{}, 0)
		upsert(t, c, point("a", 1, 2, 3)) // the refused calls did not fix the dimension
		if metric != plugin.Cosine {
			upsert(t, c, point("zero", 0, 0, 0))
			expectNearest(t, c, nearest(2, -1, 0, 0), "zero", "a")
		}
	}
}

func TestWrongDimensionGivesBothSizes(t *testing.T) {
	c := openCollection(t, openStore(t, ""), "default")
	four, five := point("a", 0, 0, 0, 1), point("b", 0, 0, 0, 0, 1)
	expectError(t, errorOf(c.Upsert(t.Context(), four, five)), plugin.ErrDimension, "4", "5")
	upsert(t, c, four)
	expectError(t, errorOf(c.Upsert(t.Context(), five)), plugin.ErrDimension, "4", "5")
	expectError(t, errorOf(c.Search(t.Context(), nearest(1, five.Vector...))), plugin.ErrDimension, "4", "5")
}

func TestReopeningWithOtherSettings(t *testing.T) {
	f := newFixture(t, adapter.WithMetric(plugin.Cosine), adapter.WithRowWidth(9))
	upsert(t, f.Collection, point("a", 1, 2, 3))
	f.reopen(t)
	expectError(t, errorOf(f.db.Collection("default", adapter.WithMetric(plugin.L2))), plugin.ErrSettings, "cosine")
	expectError(t, errorOf(f.db.Collection("default", adapter.WithDimension(7))), plugin.ErrSettings, "3")
	expectError(t, errorOf(f.db.Collection("default", adapter.WithRowWidth(16))), plugin.ErrSettings, "9")
	info, err := f.Info()
	if err != nil || info.Metric != plugin.Cosine || info.Dimension != 3 || info.RowWidth != 9 || info.Records != 1 {
		t.Fatalf("info is %+v, %v", info, err)
	}
}

func TestLastWriteOfAnIDWins(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		upsert(t, f.Collection, plugin.Record{ID: "a", Vector: []float32{1}, Text: "old", Metadata: map[string]any{"old": true}})
		upsert(t, f.Collection, point("a", 2), point("b", 5), point("a", 9))
		f.beforeAndAfterReopening(t, func(c *adapter.Collection) {
			expectNearest(t, c, nearest(9, 0), "b", "a")
			expectCount(t, c, plugin.Exists("old"), 0)
			expectRecords(t, c, point("a", 9), point("b", 5))
		})
	})
}

func TestFilterThatOnlyTheFarthestMeets(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		records := gaussian(newRand(), "", 500, 2)
		upsert(t, f.Collection, append(records, plugin.Record{ID: "far", Vector: []float32{99, 99}, Metadata: map[string]any{"a": 1}})...)
		expectNearest(t, f.Collection, plugin.Query{Vector: records[0].Vector, K: 1, Filter: plugin.Equal("a", 1)}, "far")
	})
}

func TestNearestDeletedOrMoved(t *testing.T) {
	for _, metric := range everyMetric {
		atEachWidth(t, metric, func(t *testing.T, f *fixture) {
			records := gaussian(newRand(), "", 300, 3)
			upsert(t, f.Collection, records...)
			live, q := vectorsOf(records), nearest(2, records[0].Vector...)
			for step := range 24 {
				id := expectExact(t, f.Collection, live, q)[0].ID
				if step%2 == 0 {
					noError(t, f.Delete(t.Context(), id))
					delete(live, id)
				} else {
					live[id] = []float32{-q.Vector[0], -q.Vector[1], float32(step) * -q.Vector[2]}
					upsert(t, f.Collection, point(id, live[id]...))
				}
			}
			f.beforeAndAfterReopening(t, func(c *adapter.Collection) { expectExact(t, c, live, q) })
		})
	}
}

func TestInsertAfterEverythingIsDeleted(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		records := gaussian(newRand(), "", 300, 2)
		upsert(t, f.Collection, records...)
		noError(t, f.Delete(t.Context(), slices.Collect(maps.Keys(vectorsOf(records)))...))
		expectNearest(t, f.Collection, nearest(3, 0, 0))
		upsert(t, f.Collection, point("only", 7, 7))
		f.beforeAndAfterReopening(t, func(c *adapter.Collection) { expectNearest(t, c, nearest(3, 0, 0), "only") })
	})
}

func TestIdenticalVectorsComeInOrderOfID(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		records := make([]plugin.Record, 500)
		if info, _ := f.Info(); info.RowWidth == adapter.DefaultRowWidth {
			records = make([]plugin.Record, 5000)
		}
		for i, n := range newRand().Perm(len(records)) {
			records[i] = point(fmt.Sprintf("%04d", n), 1, 2, 3, 4)
		}
		upsert(t, f.Collection, records...)
		expectNearest(t, f.Collection, nearest(3, 1, 2, 3, 4), "0000", "0001", "0002")
		expectNearest(t, f.Collection, nearest(1, 4, 3, 2, 1), "0000")
		expectNearest(t, f.Collection, plugin.Query{ID: "0001", K: 2}, "0000", "0002")
	})
}

func TestAwkwardIDsStayDistinct(t *testing.T) {
	ids := []string{"\x00", " ", "../a", "/", "007", "69235", "7", "95303", "A", "a", "a\x00", "a\x00b", "a/", "a/b", "ab", "e\u0301", "é"}
	f := newFixture(t)
	var records []plugin.Record
	for i, id := range ids {
		records = append(records, point(id, float32(i)))
	}
	upsert(t, f.Collection, records...)
	f.reopen(t)
	expectRecords(t, f.Collection, records...)
	expectNearest(t, f.Collection, nearest(99, 0), ids...)
	for i, id := range ids {
		expectListed(t, f.Collection, plugin.Filter{}, id, ids[i+1:]...)
	}
}
