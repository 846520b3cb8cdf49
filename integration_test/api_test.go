package integration_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// expectRecords wants a collection to hold exactly these records, by Records and by Get.
func expectRecords(t testing.TB, c *adapter.Collection, want ...plugin.Record) {
	t.Helper()
	if got := allRecords(t, c); !reflect.DeepEqual(got, want) {
		t.Fatalf("the records are %v, want %v", got, want)
	}
	for _, r := range want {
		if got, err := c.Get(t.Context(), r.ID); err != nil || !reflect.DeepEqual(got, r) {
			t.Fatalf("got %v, %v; want %v", got, err, r)
		}
	}
}

func expectListed(t testing.TB, c *adapter.Collection, filter plugin.Filter, after string, want ...string) {
	t.Helper()
	var ids []string
	for r, err := range c.Records(t.Context(), filter, after) {
		noError(t, err)
		ids = append(ids, r.ID)
	}
	if !slices.Equal(ids, want) {
		t.Fatalf("after %q come %q, want %q", after, ids, want)
	}
}

// numbered returns records in order of ID, at 0, 1, 2 and so on, with their numbers as "n".
func numbered(n int) (records []plugin.Record, ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%04d", i))
		records = append(records, plugin.Record{ID: ids[i], Vector: []float32{float32(i)}, Metadata: map[string]any{"n": int64(i)}})
	}
	return records, ids
}

func TestUpsertGivesIDsAndKeepsNothingOfTheCallers(t *testing.T) {
	c := openCollection(t, openStore(t, ""), "default")
	expectCount(t, c, plugin.Exists("tags"), 0) // so that the write goes through the metadata index
	tags, vector := []any{"x"}, []float32{math.SmallestNonzeroFloat32, math.MaxFloat32}
	ids, err := c.Upsert(t.Context(), plugin.Record{Vector: vector, Metadata: map[string]any{"tags": tags}}, point("z", 1, 2))
	if err != nil || len(ids) != 2 || len(ids[0]) != 36 || ids[1] != "z" {
		t.Fatalf("IDs are %q, %v", ids, err)
	}
	want := plugin.Record{ID: ids[0], Vector: slices.Clone(vector), Metadata: map[string]any{"tags": []any{"x"}}}
	tags[0], vector[1] = "y", 0
	match := expectNearest(t, c, plugin.Query{Vector: vector, K: 1, Filter: plugin.Contains("tags", "x"), WithVectors: true}, ids[0])[0]
	if !slices.Equal(match.Vector, want.Vector) || expectNearest(t, c, nearest(1, 0, 0), "z")[0].Vector != nil {
		t.Fatalf("a vector is missing or came unasked: %v", match)
	}
	match.Vector[1], match.Metadata["tags"] = 0, nil
	expectRecords(t, c, want, point("z", 1, 2))
}

func TestRecordsWithFilterAndResumePoint(t *testing.T) {
	c := openCollection(t, openStore(t, ""), "default")
	records, ids := numbered(700)
	shuffled := slices.Clone(records)
	newRand().Shuffle(len(shuffled), reflect.Swapper(shuffled))
	upsert(t, c, shuffled...)
	expectListed(t, c, plugin.Filter{}, "", ids...)
	expectListed(t, c, plugin.Less("n", 600), "0099", ids[100:600]...)
	expectListed(t, c, plugin.Filter{}, "0697 is not this", ids[698:]...)
	expectListed(t, c, plugin.Less("n", 600), "0599")
	for _, err := range c.Records(t.Context(), plugin.Filter{}, "") {
		noError(t, err)
		break
	}

	// The loop sees none of its own writes.
	var seen []plugin.Record
	for r, err := range c.Records(t.Context(), plugin.Exists("n"), "") {
		noError(t, err)
		if seen = append(seen, r); len(seen)%100 == 1 {
			noError(t, c.Delete(t.Context(), ids[300:]...))
			upsert(t, c, plugin.Record{ID: "z" + r.ID, Vector: r.Vector, Metadata: r.Metadata})
			noError(t, c.SetText(t.Context(), ids[299], "changed"))
		}
	}
	if !reflect.DeepEqual(seen, records) {
		t.Fatalf("the loop saw %d records, not the %d that it began with", len(seen), len(records))
	}
	expectCount(t, c, plugin.Filter{}, 307)
}

func TestDeleteWhere(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		records, ids := numbered(100)
		upsert(t, f.Collection, records...)
		empty, err := plugin.ParseFilter([]byte("{}"))
		noError(t, err)
		expectError(t, errorOf(f.DeleteWhere(t.Context(), empty)), plugin.ErrBadFilter)
		expectError(t, errorOf(f.DeleteWhere(t.Context(), plugin.Not(plugin.Less("n", nil)))), plugin.ErrBadFilter)
		for _, want := range []int{90, 0} {
			if deleted, err := f.DeleteWhere(t.Context(), plugin.Less("n", 90)); err != nil || deleted != want {
				t.Fatalf("deleted %d, %v; want %d", deleted, err, want)
			}
		}
		f.beforeAndAfterReopening(t, func(c *adapter.Collection) {
			expectNearest(t, c, nearest(20, 0), ids[90:]...)
			expectRecords(t, c, records[90:]...)
		})
	})
}

func TestSetTextAndSetMetadata(t *testing.T) {
	atEachWidth(t, plugin.L2, func(t *testing.T, f *fixture) {
		records, ids := numbered(3)
		upsert(t, f.Collection, records...)
		expectCount(t, f.Collection, plugin.Exists("n"), 3)
		records[0].Text, records[1].Metadata, records[2].Metadata = "new", map[string]any{"m": "x"}, nil
		noError(t, f.SetText(t.Context(), ids[0], "new"))
		noError(t, f.SetMetadata(t.Context(), ids[1], records[1].Metadata))
		noError(t, f.SetMetadata(t.Context(), ids[2], nil))
		expectError(t, f.SetText(t.Context(), ids[0], "\xff"), plugin.ErrBadRecord)
		expectError(t, f.SetMetadata(t.Context(), ids[0], map[string]any{"x": math.NaN()}), plugin.ErrBadRecord)
		f.beforeAndAfterReopening(t, func(c *adapter.Collection) {
			expectRecords(t, c, records...)
			expectListed(t, c, plugin.Exists("n"), "", ids[0])
			expectListed(t, c, plugin.Or(plugin.Equal("m", "x"), plugin.TextContains("new")), "", ids[:2]...)
			if matches := expectNearest(t, c, nearest(2, 0), ids[:2]...); matches[0].Text != "new" || matches[1].Metadata["m"] != "x" {
				t.Fatalf("matches are %v", matches)
			}
			expectWaiting(t, c, 0)
		})
	})
}

func TestCollectionsAndDrop(t *testing.T) {
	f := newFixture(t)
	names := []string{"a", "a\x00", "a/b", "ab"}
	for i, name := range names {
		upsert(t, openCollection(t, f.db, name), point("same", make([]float32, i+1)...))
	}
	dropped := openCollection(t, f.db, "a")
	noError(t, f.db.Drop(t.Context(), "a"))
	expectError(t, f.db.Drop(t.Context(), "a"), plugin.ErrNotFound)
	upsert(t, openCollection(t, f.db, "a", adapter.WithMetric(plugin.Dot)), point("new", 1, 2))
	for name, err := range callEach(t.Context(), dropped) {
		if !errors.Is(err, plugin.ErrNotFound) {
			t.Errorf("%s on a dropped collection: %v", name, err)
		}
	}
	noError(t, f.db.Drop(t.Context(), "a/b"))
	f.reopen(t)
	if got, err := f.db.Collections(); err != nil || !slices.Equal(got, []string{"a", "a\x00", "ab", "default"}) {
		t.Fatalf("collections are %q, %v", got, err)
	}
	expectRecords(t, openCollection(t, f.db, "a"), point("new", 1, 2))
	expectRecords(t, openCollection(t, f.db, "a\x00"), point("same", 0, 0))
	expectRecords(t, openCollection(t, f.db, "ab"), point("same", 0, 0, 0, 0))
}

func TestInMemoryStoresTouchNoFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	c := openCollection(t, openStore(t, ""), "default")
	records := gaussian(newRand(), "", 3000, 8)
	upsert(t, c, records...)
	expectExact(t, c, vectorsOf(records), nearest(5, records[0].Vector...))
	expectError(t, errorOf(c.Upsert(t.Context(), plugin.Record{Vector: records[0].Vector, Text: strings.Repeat("x", 1<<20)})), plugin.ErrBadRecord, "limit")
	expectCount(t, openCollection(t, openStore(t, ""), "default"), plugin.Filter{}, 0)
	if files, err := os.ReadDir("."); err != nil || len(files) > 0 {
		t.Fatalf("the working directory has %v, %v", files, err)
	}
}
