package integration_test

import (
	"maps"
	"math"
	"reflect"
	"testing"

	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

func within(radius float64, k int, vector ...float32) plugin.Query {
	return plugin.Query{Vector: vector, K: k, Radius: &radius}
}

func TestRadiusIsInclusiveAndMayBeZeroOrNegative(t *testing.T) {
	records := []plugin.Record{point("a", 1, 0), point("b", 4, 4), point("c", 2, 0), point("d", -1, 0)}
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		upsert(t, f.Collection, records...)
		expectNearest(t, f.Collection, within(5, 0, 1, 0), "a", "c", "d", "b")
		expectNearest(t, f.Collection, within(math.Nextafter(5, 0), 0, 1, 0), "a", "c", "d")
		expectNearest(t, f.Collection, within(math.Inf(1), 2, 1, 0), "a", "c")
		expectNearest(t, f.Collection, within(0, 0, 1, 0), "a")
		expectNearest(t, f.Collection, within(0, 3, 1, 1))
		expectNearest(t, f.Collection, within(-1, 3, 1, 0))
	})
	atEachWidth(t, plugin.Cosine, func(t *testing.T, f *fixture) {
		upsert(t, f.Collection, records...)
		expectNearest(t, f.Collection, within(0, 0, 8, 0), "a", "c")
		expectNearest(t, f.Collection, within(0.3, 0, 8, 0), "a", "c", "b")
		expectNearest(t, f.Collection, within(2, 0, 8, 0), "a", "c", "b", "d")
		expectNearest(t, f.Collection, within(-0.1, 0, 8, 0))
	})
	atEachWidth(t, plugin.Dot, func(t *testing.T, f *fixture) {
		upsert(t, f.Collection, records...)
		expectNearest(t, f.Collection, within(0, 0, 1, 0), "b", "c", "a")
		expectNearest(t, f.Collection, within(-2, 0, 1, 0), "b", "c")
		expectNearest(t, f.Collection, within(0, 0, 0, 0), "a", "b", "c", "d")
		if d := expectNearest(t, f.Collection, within(-2, 1, 1, 0), "b")[0].Distance; d != -4 {
			t.Fatalf("the distance is %v, want -4", d)
		}
	})
}

func TestEachKindOfQueryAloneAndInABatch(t *testing.T) {
	for _, metric := range everyMetric {
		atEachWidth(t, metric, func(t *testing.T, f *fixture) {
			rng := newRand()
			records := gaussian(rng, "", 500, 6)
			upsert(t, f.Collection, records...)
			live := vectorsOf(records)
			var queries []plugin.Query
			var alone [][]plugin.Match
			for i, other := range gaussian(rng, "", 48, 6) {
				q, eligible := nearest(1+i%5*7, other.Vector...), live
				byID := i%2 == 0
				if byID {
					q.Vector, eligible = records[i].Vector, maps.Clone(live)
					delete(eligible, records[i].ID)
				}
				if i%3 > 0 {
					q.Radius = new(oracle.Distance(metric, q.Vector, records[99].Vector)/2 - 0.01)
					q.K *= i%3 - 1
				}
				asked := q
				if byID {
					asked.Vector, asked.ID = nil, records[i].ID
				}
				matches, err := f.Search(t.Context(), asked)
				noError(t, err)
				noError(t, oracle.Check(metric, eligible, q, matches))
				queries, alone = append(queries, asked), append(alone, matches)
			}
			f.reopen(t)
			if batch, err := f.SearchBatch(t.Context(), queries); err != nil || !reflect.DeepEqual(batch, alone) {
				t.Fatalf("the batch differs from the single searches; error %v", err)
			}
		})
	}
}
