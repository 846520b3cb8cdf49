package integration_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/benchkit"
	"github.com/bisectdb/bisectdb/plugin"
)

// A condition is a filter, and the same thing said in plain Go about a record's number.
type condition struct {
	form  string
	holds func(n int) bool
}

var conditions = []condition{
	{`{"n": -1}`, func(int) bool { return false }},
	{`{"n": 77.0}`, func(n int) bool { return n == 77 }},
	{`{"n": {"$in": [1, 5, "6", 390]}}`, func(n int) bool { return n == 1 || n == 5 || n == 390 }},
	{`{"n": {"$gt": 10, "$lte": 40.5}}`, func(n int) bool { return n > 10 && n <= 40 }},
	{`{"n": {"$lt": 300}}`, func(n int) bool { return n < 300 }},
	{`{"n": {"$gte": 30}}`, func(n int) bool { return n >= 30 }},
	{`{"n": {"$ne": 3}}`, func(n int) bool { return n != 3 }},
	{`{"n": {"$exists": true}}`, func(int) bool { return true }},
	{`{"about.even": true}`, func(n int) bool { return n%2 == 0 }},
	{`{"rare": {"$exists": true}}`, func(n int) bool { return n%100 == 0 }},
	{`{"rare": {"$nin": [null]}}`, func(n int) bool { return n%100 != 0 }},
	{`{"tags": {"$contains": "t3"}}`, func(n int) bool { return n%7 == 3 || n%11 == 3 }},
	{`{"$text": "42"}`, func(n int) bool { return strings.Contains(fmt.Sprint(n), "42") }},
	{`{"$or": [{"n": {"$lt": 9}}, {"$not": {"$text": "1"}, "about.even": false}]}`, func(n int) bool {
		return n < 9 || !strings.Contains(fmt.Sprint(n), "1") && n%2 == 1
	}},
}

// described gives a record the text and the metadata that the conditions ask about.
func described(r plugin.Record, n int) plugin.Record {
	r.Text = fmt.Sprint("number ", n)
	r.Metadata = map[string]any{"n": n, "about": map[string]any{"even": n%2 == 0}, "tags": []string{fmt.Sprint("t", n%7), fmt.Sprint("t", n%11)}}
	if n%100 == 0 {
		r.Metadata["rare"] = nil
	}
	return r
}

func TestFiltersAtEverySelectivity(t *testing.T) {
	for _, metric := range everyMetric {
		atEachWidth(t, metric, func(t *testing.T, f *fixture) { testFilters(t, f, 400) })
	}
	t.Run("larger", func(t *testing.T) { testFilters(t, newFixture(t), 2000) })
}

func testFilters(t *testing.T, f *fixture, size int) {
	rng := newRand()
	records, numbers := gaussian(rng, "", size, 8), map[string]int{}
	for i, r := range records {
		records[i], numbers[r.ID] = described(r, i), i
	}
	noError(t, errorOf(f.Load(t.Context(), adapter.Source{Records: stream(records)})))
	noError(t, f.BuildRows(t.Context(), nil))
	live := vectorsOf(records)
	check := func(c *adapter.Collection) {
		for _, condition := range conditions {
			filter, err := plugin.ParseFilter([]byte(condition.form))
			noError(t, err)
			eligible := maps.Clone(live)
			maps.DeleteFunc(eligible, func(id string, _ []float32) bool { return !condition.holds(numbers[id]) })
			expectCount(t, c, filter, len(eligible))
			// A stored vector as the query is what lets a row end the search.
			for _, q := range []plugin.Query{nearest(1, records[rng.IntN(size)].Vector...), nearest(10, gaussian(rng, "", 1, 8)[0].Vector...)} {
				q.Filter = filter
				if matches := expectExact(t, c, eligible, q); len(matches) > 1 {
					q.K, q.Radius = 0, new((matches[0].Distance+matches[len(matches)-1].Distance)/2)
					expectExact(t, c, eligible, q)
				}
			}
		}
	}
	check(f.Collection)

	// The metadata index now exists, and has to follow each kind of write.
	for i, r := range records[:12] {
		switch n := rng.IntN(size); i % 3 {
		case 0:
			noError(t, f.Delete(t.Context(), r.ID))
			delete(live, r.ID)
		case 1:
			upsert(t, f.Collection, described(r, n))
			numbers[r.ID] = n
		default:
			noError(t, f.SetText(t.Context(), r.ID, described(r, n).Text))
			noError(t, f.SetMetadata(t.Context(), r.ID, described(r, n).Metadata))
			numbers[r.ID] = n
		}
	}
	f.beforeAndAfterReopening(t, check)
}

func TestMetadataTypesAndValues(t *testing.T) {
	type colour string
	given, want := map[string]any{}, map[string]any{}
	for key, c := range map[string]struct{ given, want any }{
		"null":          {nil, nil},
		"bool":          {false, false},
		"":              {"", ""},
		"digits":        {"007", "007"},
		"named":         {colour("red\x00é"), "red\x00é"},
		"small":         {int8(-3), int64(-3)},
		"unsigned":      {uint(200), int64(200)},
		"least":         {int64(math.MinInt64), int64(math.MinInt64)},
		"beyond floats": {json.Number("9007199254740993"), int64(1<<53 + 1)},
		"most":          {uint64(math.MaxUint64), uint64(math.MaxUint64)},
		"whole float":   {2.0, 2.0},
		"float32":       {float32(0.1), float64(float32(0.1))},
		"pointer":       {new(5), int64(5)},
		"time":          {time.Date(2024, 5, 6, 9, 0, 0, 1, time.FixedZone("", 7200)), "2024-05-06T07:00:00.000000001Z"},
		"empty":         {[]any{[]int{}, map[string]int{}}, []any{[]any{}, map[string]any{}}},
		"nested":        {map[string][]any{"a": {1, 1.5, nil}}, map[string]any{"a": []any{int64(1), 1.5, nil}}},
	} {
		given[key], want[key] = c.given, c.want
	}
	f := newFixture(t)
	upsert(t, f.Collection, plugin.Record{ID: "a", Vector: []float32{1}, Metadata: given})
	f.beforeAndAfterReopening(t, func(c *adapter.Collection) {
		expectRecords(t, c, plugin.Record{ID: "a", Vector: []float32{1}, Metadata: want})
		if got := expectNearest(t, c, nearest(1, 0), "a")[0].Metadata; !reflect.DeepEqual(got, want) {
			t.Fatalf("a match has %#v, want %#v", got, want)
		}
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if key != "" && key != "empty" && key != "nested" {
				expectCount(t, c, plugin.Equal(key, given[key]), 1)
			}
		}
		expectCount(t, c, plugin.And(plugin.Equal("whole float", 2), plugin.Equal("small", -3.0), plugin.Contains("nested.a", 1.0)), 1)
		expectCount(t, c, plugin.Or(plugin.Equal("digits", 7), plugin.Equal("bool", 0), plugin.Equal("beyond floats", float64(1<<53))), 0)
	})
}

// BenchmarkFilteredSearch compares searches under filters that match from 0.01% to 99% of the records
// with one under none. Each filter is a range over a field whose values all differ, and is
// worked out afresh for each search.
func BenchmarkFilteredSearch(b *testing.B) {
	base, queries := benchkit.Vectors(b)
	records := make([]plugin.Record, len(base))
	for i, rank := range newRand().Perm(len(base)) {
		records[i] = plugin.Record{Vector: base[i], Metadata: map[string]any{"rank": rank}}
	}
	c := openCollection(b, openStore(b, b.TempDir()), "default")
	noError(b, errorOf(c.Load(b.Context(), adapter.Source{Records: stream(records)})))
	under := func(name string, filter plugin.Filter) benchkit.Contender {
		return benchkit.Contender{Name: name, Search: func(q int) error {
			return errorOf(c.Search(b.Context(), plugin.Query{Vector: queries[q], K: 10, Filter: filter}))
		}}
	}
	contenders := []benchkit.Contender{under("unfiltered", plugin.Filter{})}
	for _, percent := range []float64{0.01, 1, 50, 99} {
		contenders = append(contenders, under(fmt.Sprint(percent, "%"), plugin.Less("rank", math.Round(float64(len(base))*percent/100))))
	}
	benchkit.Compare(b, len(queries), contenders...)
}
