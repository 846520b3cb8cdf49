package integration_test

import (
	"context"
	"errors"
	"flag"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

var seed = flag.Uint64("seed", 1, "seed of the random tests")

func newRand() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

// openStore opens a store that is closed with the test at the latest. A dir of "" is in memory.
func openStore(t testing.TB, dir string, opts ...adapter.Option) *adapter.DB {
	t.Helper()
	if dir == "" {
		opts = append(opts, adapter.InMemory())
	}
	db, err := adapter.Open(dir, append(opts, failOnLog(t))...)
	noError(t, err)
	t.Cleanup(func() { closeStore(t, db) })
	return db
}

// attachStore is openStore inside a host's database.
func attachStore(t testing.TB, host *badger.DB, prefix string, opts ...adapter.Option) *adapter.DB {
	t.Helper()
	db, err := adapter.Attach(host, prefix, append(opts, failOnLog(t))...)
	noError(t, err)
	t.Cleanup(func() { closeStore(t, db) })
	return db
}

// closeStore is how every test's store ends: with a check. It may be closed already.
func closeStore(t testing.TB, db *adapter.DB) {
	t.Helper()
	if report, err := db.Check(context.Background()); err != nil && !errors.Is(err, plugin.ErrClosed) {
		t.Errorf("%v\n%q", err, report.Damage)
	}
	noError(t, db.Close())
}

// failOnLog fails a test when upkeep does, which no call would report.
func failOnLog(t testing.TB) adapter.Option {
	return adapter.WithLogger(slog.New(slog.NewTextHandler(errorWriter{t}, nil)))
}

type errorWriter struct{ testing.TB }

func (w errorWriter) Write(line []byte) (int, error) {
	w.Errorf("logged: %s", line)
	return len(line), nil
}

func openCollection(t testing.TB, db *adapter.DB, name string, opts ...adapter.CollectionOption) *adapter.Collection {
	t.Helper()
	c, err := db.Collection(name, opts...)
	noError(t, err)
	return c
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectError wants an error that wraps target and whose message has each of the phrases.
func expectError(t testing.TB, err, target error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("error %q does not mention %q", err, phrase)
		}
	}
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }

func point(id string, vector ...float32) plugin.Record { return plugin.Record{ID: id, Vector: vector} }

// gaussian returns n records of noise, with IDs that are a prefix and a number.
func gaussian(rng *rand.Rand, prefix string, n, dimension int) []plugin.Record {
	next := oracle.Shapes[0].Vectors(rng, dimension)
	records := make([]plugin.Record, n)
	for i := range records {
		records[i] = point(prefix+strconv.Itoa(i), next()...)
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

// vectorsOf gives records the form that the oracle takes. Of several with one ID the last is kept.
func vectorsOf(records []plugin.Record) map[string][]float32 {
	vectors := make(map[string][]float32, len(records))
	for _, r := range records {
		vectors[r.ID] = r.Vector
	}
	return vectors
}

func upsert(t testing.TB, c *adapter.Collection, records ...plugin.Record) {
	t.Helper()
	noError(t, errorOf(c.Upsert(t.Context(), records...)))
}

// allRecords lists a collection in order of ID.
func allRecords(t testing.TB, c *adapter.Collection) (records []plugin.Record) {
	t.Helper()
	for r, err := range c.Records(t.Context(), plugin.Filter{}, "") {
		noError(t, err)
		records = append(records, r)
	}
	return records
}

func expectCount(t testing.TB, c *adapter.Collection, filter plugin.Filter, want int) {
	t.Helper()
	if got, err := c.Count(t.Context(), filter); err != nil || got != want {
		t.Fatalf("count is %d, %v; want %d", got, err, want)
	}
}

// expectNearest wants a query to give exactly these IDs, in order.
func expectNearest(t testing.TB, c *adapter.Collection, q plugin.Query, want ...string) []plugin.Match {
	t.Helper()
	matches, err := c.Search(t.Context(), q)
	ids := make([]string, len(matches))
	for i, m := range matches {
		ids[i] = m.ID
	}
	if err != nil || !slices.Equal(ids, want) {
		t.Fatalf("search gave %q, %v; want %q", ids, err, want)
	}
	return matches
}

// expectExact wants a query to give what a scan of the eligible vectors does.
func expectExact(t testing.TB, c *adapter.Collection, eligible map[string][]float32, q plugin.Query) []plugin.Match {
	t.Helper()
	matches, err := c.Search(t.Context(), q)
	noError(t, err)
	if err := oracle.Check(c.Metric(), eligible, q, matches); err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
	return matches
}
