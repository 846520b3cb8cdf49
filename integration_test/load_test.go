package integration_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

const loadBatch = 8000 // records that a load commits at a time

func expectLoaded(t testing.TB, c *adapter.Collection, source adapter.Source, want adapter.Loaded) {
	t.Helper()
	if got, err := c.Load(t.Context(), source); err != nil || got != want {
		t.Fatalf("loaded %+v, %v; want %+v", got, err, want)
	}
}

func expectWaiting(t testing.TB, c *adapter.Collection, want int) {
	t.Helper()
	if info, err := c.Info(); err != nil || info.Waiting != want {
		t.Fatalf("%d records wait for rows, %v; want %d", info.Waiting, err, want)
	}
}

func sourceOf(records ...plugin.Record) adapter.Source {
	return adapter.Source{Records: stream(records)}
}

func TestLoadNumbersRecordsWithoutIDs(t *testing.T) {
	f := newFixture(t)
	upsert(t, f.Collection, point("1", -1))
	expectLoaded(t, f.Collection, sourceOf(point("", 10), point("", 20), point("3", -3)), adapter.Loaded{Stored: 3})
	f.reopen(t)
	expectLoaded(t, f.Collection, sourceOf(point("", 30), point("1", 1), point("x", 1), point("x", 2)), adapter.Loaded{Stored: 4, Replaced: 1, Repeated: 1})
	expectRecords(t, f.Collection, point("0", 10), point("1", 1), point("2", 20), point("3", -3), point("4", 30), point("x", 2))
}

// Such a load looks up only the IDs that it has stored itself, until another writer adds one.
func TestALoadIntoAnEmptyCollectionKnowsEveryIDInUse(t *testing.T) {
	number := func(i int) string { return strconv.Itoa(loadBatch - 2 + i) } // of those after the first batch's
	for _, interrupted := range []bool{false, true} {
		f := newFixture(t)
		first := append(slices.Repeat([]plugin.Record{point("", 0)}, loadBatch-2), point("x", 0), point(number(0), -1))
		second := []plugin.Record{point("7", -2), point("x", -3), point("y", -4), point("", -5)}
		_, err := f.Load(t.Context(), adapter.Source{Records: func(yield func(plugin.Record, error) bool) {
			for i, r := range slices.Concat(first, second) {
				if i == len(first) && interrupted {
					upsert(t, f.Collection, point("y", 0))
				}
				if !yield(r, nil) {
					return
				}
			}
		}})
		if info, infoErr := f.Info(); err != nil || infoErr != nil || info.Records != loadBatch+2 {
			t.Fatalf("interrupted %v: %d records, %v, %v", interrupted, info.Records, err, infoErr)
		}
		for i, id := range []string{number(0), "7", "x", "y", number(1)} {
			if got, err := f.Get(t.Context(), id); err != nil || got.Vector[0] != float32(-1-i) {
				t.Errorf("interrupted %v: %q is %v, %v", interrupted, id, got.Vector, err)
			}
		}
	}
}

func TestLoadResumesByName(t *testing.T) {
	f := newFixture(t)
	records := make([]plugin.Record, 10_000)
	for i := range records {
		records[i] = point("", float32(i))
	}
	errCut := errors.New("cut short")
	first, err := f.Load(t.Context(), adapter.Source{Name: "file", Records: func(yield func(plugin.Record, error) bool) {
		stream(records[:9000])(yield)
		yield(plugin.Record{}, errCut)
	}})
	if expectError(t, err, errCut); first.Stored == 0 {
		t.Fatal("no batch was committed")
	}
	f.reopen(t)
	expectCount(t, f.Collection, plugin.Filter{}, first.Stored)
	whole := adapter.Source{Name: "file", Records: stream(records)}
	expectLoaded(t, f.Collection, whole, adapter.Loaded{Stored: len(records) - first.Stored, Resumed: first.Stored})
	expectLoaded(t, f.Collection, whole, adapter.Loaded{Resumed: len(records)})
	expectCount(t, f.Collection, plugin.Filter{}, len(records))
	expectNearest(t, f.Collection, nearest(2, 1e6), "9999", "9998")
	expectLoaded(t, f.Collection, adapter.Source{Name: "other", Records: stream(records[:5])}, adapter.Loaded{Stored: 5})
}

// A batch is committed while the next is read, so either can fail first.
func TestLoadStopsAtABatchThatFailsWhileItReadsOn(t *testing.T) {
	c := openCollection(t, openStore(t, ""), "default")
	loaded, err := c.Load(t.Context(), adapter.Source{Records: func(yield func(plugin.Record, error) bool) {
		for i := 0; yield(point("", float32(i)), nil); i++ {
			switch {
			case i == 0: // another writer fixes the dimension
				upsert(t, c, point("other", 1, 2))
			case i > loadBatch*3/2:
				t.Fatal("the load went on after its first batch had failed")
			case i >= loadBatch:
				time.Sleep(time.Millisecond) // a slow stream
			}
		}
	}})
	if expectError(t, err, plugin.ErrDimension); loaded != (adapter.Loaded{}) {
		t.Errorf("loaded %+v", loaded)
	}
	expectRecords(t, c, point("other", 1, 2))
}

func TestNoCommitOutlivesALoadWhoseSourcePanics(t *testing.T) {
	c := openCollection(t, openStore(t, ""), "default")
	defer func() {
		cause := recover()
		if info, err := c.Info(); cause != "bug" || err != nil || info.Records != loadBatch {
			t.Errorf("after the panic %q there are %d records, %v", cause, info.Records, err)
		}
	}()
	_, _ = c.Load(t.Context(), adapter.Source{Records: func(yield func(plugin.Record, error) bool) {
		for i := range loadBatch {
			yield(point("", float32(i)), nil)
		}
		panic("bug")
	}})
}

func TestLoadRejects(t *testing.T) {
	c := openCollection(t, openStore(t, ""), "default")
	source := sourceOf(point("a", 1), point("wide", 1, 2), point("empty"), point("b", 2))
	expectError(t, errorOf(c.Load(t.Context(), source)), plugin.ErrDimension, "wide")
	errEnough := errors.New("enough")
	source.Reject = func(error) error { return errEnough }
	expectError(t, errorOf(c.Load(t.Context(), source)), errEnough)
	var reasons []error
	source.Reject = func(err error) error { reasons = append(reasons, err); return nil }
	expectLoaded(t, c, source, adapter.Loaded{Stored: 2})
	if !slices.EqualFunc(reasons, []error{plugin.ErrDimension, plugin.ErrBadVector}, errors.Is) {
		t.Fatalf("the reasons were %v", reasons)
	}
	expectRecords(t, c, point("a", 1), point("b", 2))
}

// Rows from before a load know nothing of its records, so they must not end a search.
func TestSearchesAreExactBetweenLoadAndBuildRows(t *testing.T) {
	for _, metric := range everyMetric {
		atEachWidth(t, metric, func(t *testing.T, f *fixture) {
			old := gaussian(newRand(), "old", 300, 4)
			upsert(t, f.Collection, old...)
			var twins []plugin.Record
			for _, r := range old {
				twins = append(twins, point("twin of "+r.ID, r.Vector[0]+1e-3, r.Vector[1], r.Vector[2], r.Vector[3]))
			}
			expectLoaded(t, f.Collection, sourceOf(twins...), adapter.Loaded{Stored: len(twins)})
			live := vectorsOf(slices.Concat(old, twins))
			check := func(c *adapter.Collection) {
				for i := range 30 {
					expectExact(t, c, live, nearest(1, twins[i].Vector...))
					expectExact(t, c, live, nearest(2, old[i].Vector...))
				}
			}
			f.beforeAndAfterReopening(t, check)
			expectWaiting(t, f.Collection, len(twins))
			done := 0
			noError(t, f.BuildRows(t.Context(), func(n int) { done += n }))
			if done != len(twins) {
				t.Fatalf("progress added up to %d, want %d", done, len(twins))
			}
			expectWaiting(t, f.Collection, 0)
			check(f.Collection)
		})
	}
}

func TestUpsertPastTheTransactionLimitIsAllOrNothing(t *testing.T) {
	host := openHost(t, smallHostOptions())
	c := openCollection(t, attachStore(t, host, "v/"), "default", adapter.WithRowWidth(1))
	before := gaussian(newRand(), "", 100, 4)
	upsert(t, c, before...)
	stored := allRecords(t, c)
	large := gaussian(newRand(), "", 2*int(host.MaxBatchCount()), 4)
	for i := range large {
		large[i].Text = strings.Repeat("x", 100)
	}

	expectError(t, errorOf(c.Upsert(t.Context(), append(large, point("last", 1))...)), plugin.ErrDimension)
	expectRecords(t, c, stored...)

	// The cancellation races with the write, which may win, and is then undone for another try.
	for try := 1; ; try++ {
		err := cancelAfterCommits(t.Context(), host, 2, func(ctx context.Context) error { return errorOf(c.Upsert(ctx, large...)) })
		if err != nil {
			expectError(t, err, context.Canceled)
			break
		} else if try == 10 {
			t.Skip("the write always finished before it could be cancelled")
		}
		expectCount(t, c, plugin.Filter{}, len(large))
		noError(t, errorOf(c.DeleteWhere(t.Context(), plugin.TextContains("x"))))
		upsert(t, c, before...)
	}
	expectRecords(t, c, stored...)
	expectExact(t, c, vectorsOf(before), nearest(5, large[500].Vector...))

	// A reader sees none of it or all of it.
	finished := make(chan error, 1)
	go func() { finished <- errorOf(c.Upsert(t.Context(), large...)) }()
	for len(finished) == 0 {
		if n := len(allRecords(t, c)); n != len(before) && n != len(large) {
			t.Errorf("a reader saw %d records", n)
		}
	}
	noError(t, <-finished)
	expectCount(t, c, plugin.TextContains("x"), len(large))
	expectExact(t, c, vectorsOf(large), nearest(5, large[500].Vector...))
}

// cancelAfterCommits runs work under a context that ends soon after the host has had n commits.
func cancelAfterCommits(ctx context.Context, host *badger.DB, n uint64, work func(context.Context) error) error {
	commits := func() uint64 {
		txn := host.NewTransaction(false)
		defer txn.Discard()
		return txn.ReadTs()
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // on one thread the work would starve the watcher
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	last := commits() + n
	watcher.Go(func() {
		for commits() < last && ctx.Err() == nil {
			runtime.Gosched()
		}
		cancel()
	})
	return work(ctx)
}
