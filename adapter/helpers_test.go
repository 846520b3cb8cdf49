package adapter

import (
	"flag"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

var seed = flag.Uint64("seed", 1, "seed of the random tests")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// failOnLog fails a test when upkeep does, which no call would report.
type failOnLog struct{ testing.TB }

func (f failOnLog) Write(line []byte) (int, error) {
	f.Errorf("logged: %s", line)
	return len(line), nil
}

// openDefault opens the collection "default". The store is closed with the test at the latest.
func openDefault(t testing.TB, dir string, opts ...CollectionOption) (*DB, *Collection) {
	t.Helper()
	db, err := Open(dir, WithLogger(slog.New(slog.NewTextHandler(failOnLog{t}, nil))))
	noError(t, err)
	t.Cleanup(func() { noError(t, db.Close()) })
	c, err := db.Collection("default", opts...)
	noError(t, err)
	return db, c
}

// gaussian returns n records of noise, with IDs that are a prefix and a number.
func gaussian(prefix string, n, dimension int) []plugin.Record {
	next := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, uint64(n+len(prefix)))), dimension)
	records := make([]plugin.Record, n)
	for i := range records {
		records[i] = plugin.Record{ID: prefix + strconv.Itoa(i), Vector: next()}
	}
	return records
}

func stream(records []plugin.Record) iter.Seq2[plugin.Record, error] {
	return func(yield func(plugin.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func idsOf(matches []plugin.Match) []string {
	ids := make([]string, len(matches))
	for i, m := range matches {
		ids[i] = m.ID
	}
	return ids
}

func expectNearest(t testing.TB, c *Collection, q plugin.Query, want ...string) []plugin.Match {
	t.Helper()
	matches, err := c.Search(t.Context(), q)
	if err != nil || !slices.Equal(idsOf(matches), want) {
		t.Fatalf("search gave %q, %v; want %q", idsOf(matches), err, want)
	}
	return matches
}
