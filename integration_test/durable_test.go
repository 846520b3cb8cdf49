package integration_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

var long = flag.Bool("long", false, "run the crash, corruption, concurrency and churn tests at length")

// effort returns the quick amount, or under -long the other.
func effort(quick, atLength int) int {
	if *long {
		return atLength
	}
	return quick
}

// A ledger is what a store should hold: records by collection and ID.
type ledger map[string]map[string]plugin.Record

func (l ledger) put(collection string, records ...plugin.Record) {
	if l[collection] == nil {
		l[collection] = map[string]plugin.Record{}
	}
	for _, r := range records {
		l[collection][r.ID] = r
	}
}

func (l ledger) delete(collection string, ids ...string) {
	for _, id := range ids {
		delete(l[collection], id)
	}
}

func (l ledger) clone() ledger {
	clone := ledger{}
	for name, records := range l {
		clone[name] = maps.Clone(records)
	}
	return clone
}

// readLedger lists a whole store.
func readLedger(t testing.TB, db *adapter.DB) ledger {
	t.Helper()
	names, err := db.Collections()
	noError(t, err)
	l := ledger{}
	for _, name := range names {
		l.put(name, allRecords(t, openCollection(t, db, name))...)
	}
	return l
}

// differences names the records that are not the same in both. An empty collection is like none.
func (l ledger) differences(other ledger) (ids []string) {
	for _, side := range []ledger{l, other} {
		for name, records := range side {
			for id := range records {
				a, b := l[name][id], other[name][id]
				if a.ID != b.ID || a.Text != b.Text || !slices.Equal(a.Vector, b.Vector) || !reflect.DeepEqual(a.Metadata, b.Metadata) {
					ids = append(ids, fmt.Sprintf("%s/%.20s", name, id))
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// expectHolds wants a sound store with exactly these records, and exact searches of them.
func expectHolds(t testing.TB, db *adapter.DB, want ledger) {
	t.Helper()
	if ids := readLedger(t, db).differences(want); len(ids) > 0 {
		t.Fatalf("seed %d: %d records are wrong, such as %q", *seed, len(ids), ids[0])
	}
	expectSound(t, db, want)
}

// expectSound is expectHolds for a store whose records are known to be right.
func expectSound(t testing.TB, db *adapter.DB, want ledger) {
	t.Helper()
	total := 0
	for name, records := range want {
		if total += len(records); len(records) > 0 {
			noError(t, searchExactly(t, openCollection(t, db, name), records))
		}
	}
	if report, err := db.Check(t.Context()); err != nil || report.Records != total {
		t.Fatalf("the check gave %+v, %v; want %d sound records", report, err, total)
	}
}

// searchExactly fails the test on a wrong answer, and returns the errors of searches that gave none.
func searchExactly(t testing.TB, c *adapter.Collection, records map[string]plugin.Record) (err error) {
	t.Helper()
	vectors, rng := vectorsOf(slices.Collect(maps.Values(records))), newRand()
	ids := slices.Sorted(maps.Keys(records))
	for _, k := range []int{1, 3, 20} {
		stored := vectors[ids[rng.IntN(len(ids))]]
		for _, v := range [][]float32{stored, oracle.Shapes[0].Vectors(rng, len(stored))()} {
			q := plugin.Query{Vector: v, K: k}
			if matches, failure := c.Search(t.Context(), q); failure != nil {
				err = errors.Join(err, failure)
			} else {
				noError(t, oracle.Check(c.Metric(), vectors, q, matches))
			}
		}
	}
	return err
}

// A layout is a collection's settings.
type layout struct {
	name             string
	metric           plugin.Metric
	width, dimension int
}

// layouts have records long enough for Badger's value log, and short enough for its tables.
var layouts = []layout{
	{"long", plugin.Cosine, 4, 70},
	{"short", plugin.Dot, adapter.DefaultRowWidth, 3},
	{"table", plugin.L2, adapter.AllRows, 5},
}

func (l layout) open(t testing.TB, db *adapter.DB) *adapter.Collection {
	t.Helper()
	return openCollection(t, db, l.name, adapter.WithMetric(l.metric), adapter.WithRowWidth(l.width))
}

// stir writes n records to each layout, and then replaces, edits and deletes some.
func stir(t testing.TB, rng *rand.Rand, db *adapter.DB, want ledger, prefix string, n int) {
	t.Helper()
	for _, l := range layouts {
		c, records := l.open(t, db), gaussian(rng, prefix, n, l.dimension)
		for i := range records {
			records[i].Text, records[i].Metadata = "about "+records[i].ID, map[string]any{"n": int64(i), "tags": []any{"é", 0.5, nil}}
		}
		records = append(records, gaussian(rng, prefix, n/5, l.dimension)...)
		upsert(t, c, records[:n]...)
		upsert(t, c, records[n:]...)
		records[n-1].Text = "edited"
		noError(t, errors.Join(c.SetText(t.Context(), records[n-1].ID, "edited"), c.Delete(t.Context(), prefix+"1", records[n-2].ID)))
		want.put(l.name, records...)
		want.delete(l.name, prefix+"1", records[n-2].ID)
	}
}

// filesUnder reads every file below dir, by relative path.
func filesUnder(t testing.TB, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	noError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// writeFiles reverses filesUnder, into a new directory.
func writeFiles(t testing.TB, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for path, data := range files {
		path = filepath.Join(dir, path)
		noError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
	}
	return dir
}

func expectUntouched(t testing.TB, dir string, before map[string][]byte) {
	t.Helper()
	after := filesUnder(t, dir)
	if !maps.EqualFunc(before, after, slices.Equal) {
		t.Fatalf("the files changed: from %q to %q", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
}
