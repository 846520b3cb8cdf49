package integration_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// A history is the states that one writer has taken a collection through.
type history struct {
	mu     sync.Mutex
	states []map[string][]float32 // the last may not be committed yet
	acked  atomic.Int64
}

func (h *history) since(first int64) []map[string][]float32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.states[first:]
}

// write makes one change. The collection grows and shrinks by enough to be trained again.
func (h *history) write(ctx context.Context, rng *rand.Rand, c *adapter.Collection, dimension int) error {
	records := gaussian(rng, strconv.Itoa(rng.IntN(6))+"-", 1+rng.IntN(60), dimension)
	next, deleting := vectorsOf(records), rng.IntN(3) == 0
	var ids []string
	for id, v := range h.since(h.acked.Load())[0] {
		if next[id] == nil {
			next[id] = v
		}
	}
	for i := 0; deleting && i < len(records); i++ {
		delete(next, records[i].ID)
		ids = append(ids, records[i].ID)
	}
	h.mu.Lock()
	h.states = append(h.states, next)
	h.mu.Unlock()
	var err error
	if deleting {
		err = c.Delete(ctx, ids...)
	} else {
		_, err = c.Upsert(ctx, records...)
	}
	if err == nil {
		h.acked.Add(1)
	}
	return err
}

// search wants the answers of a batch to be exact for one state, no older than the call.
func (h *history) search(ctx context.Context, rng *rand.Rand, c *adapter.Collection, dimension int) error {
	next, first := oracle.Shapes[0].Vectors(rng, dimension), h.acked.Load()
	queries := []plugin.Query{{Vector: next(), K: 1}, {Vector: next(), K: 25}}
	answers, err := c.SearchBatch(ctx, queries)
	if err != nil {
		return err
	}
	for _, state := range h.since(first) {
		if err = errors.Join(oracle.Check(c.Metric(), state, queries[0], answers[0]), oracle.Check(c.Metric(), state, queries[1], answers[1])); err == nil {
			break
		}
	}
	return err
}

// dropWhileListing makes a collection, and wants a listing of it to outlast its being dropped.
func dropWhileListing(ctx context.Context, db *adapter.DB, records []plugin.Record) error {
	c, err := db.Collection("passing")
	if err == nil {
		_, err = c.Upsert(ctx, records...)
	}
	if err != nil {
		return err
	}
	listed := 0
	for _, err := range c.Records(ctx, plugin.Filter{}, "") {
		if listed++; listed == 1 && err == nil {
			err = db.Drop(ctx, "passing")
		}
		if err != nil {
			return err
		}
	}
	if listed != len(records) {
		return fmt.Errorf("%d records are listed, of %d", listed, len(records))
	}
	return nil
}

// storeGoroutines returns the stacks of the goroutines that a store or Badger started.
func storeGoroutines() []string {
	dump := make([]byte, 4<<20)
	return slices.DeleteFunc(strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n"), func(stack string) bool {
		return !strings.Contains(stack, "dgraph-io") && !strings.Contains(stack, "bisectdb/adapter") && !strings.Contains(stack, "bisectdb/bisect.")
	})
}

func TestSearchesBesideWritesCompactionAndClose(t *testing.T) {
	before, dir, ctx := len(storeGoroutines()), t.TempDir(), t.Context()
	db := openStore(t, dir)
	var workers sync.WaitGroup
	var failed atomic.Bool
	var started uint64
	repeat := func(work func(*rand.Rand) error) *atomic.Int64 {
		started++
		done, rng := new(atomic.Int64), rand.New(rand.NewPCG(*seed, started))
		workers.Go(func() {
			err := work(rng)
			for ; err == nil; err = work(rng) {
				done.Add(1)
				runtime.Gosched()
			}
			if !errors.Is(err, plugin.ErrClosed) {
				t.Error(err)
				failed.Store(true)
			}
		})
		return done
	}
	histories := map[string]*history{}
	progress := []*atomic.Int64{
		repeat(func(*rand.Rand) error { return db.Compact(ctx) }),
		repeat(func(*rand.Rand) error { return errors.Join(errorOf(db.Check(ctx)), db.Backup(ctx, io.Discard)) }),
		repeat(func(rng *rand.Rand) error { return dropWhileListing(ctx, db, gaussian(rng, "r", 300, 2)) }),
	}
	for _, l := range layouts {
		c, h := l.open(t, db), &history{states: []map[string][]float32{{}}}
		histories[l.name] = h
		progress = append(progress, repeat(func(rng *rand.Rand) error { return h.write(ctx, rng, c, l.dimension) }))
		for range 2 {
			progress = append(progress, repeat(func(rng *rand.Rand) error { return h.search(ctx, rng, c, l.dimension) }))
		}
	}
	for !failed.Load() && slices.ContainsFunc(progress, func(n *atomic.Int64) bool { return n.Load() < int64(effort(2, 100)) }) {
		time.Sleep(10 * time.Millisecond)
	}
	noError(t, db.Close())
	workers.Wait()
	// One that has been told to stop may take a moment to leave the list.
	for deadline := time.Now().Add(2 * time.Second); len(storeGoroutines()) > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("goroutines outlive Close:\n%s", strings.Join(storeGoroutines(), "\n\n"))
		}
	}
	want := ledger{}
	for name, h := range histories {
		for id, v := range h.states[h.acked.Load()] {
			want.put(name, point(id, v...))
		}
	}
	db = openStore(t, dir)
	if err := db.Drop(ctx, "passing"); !errors.Is(err, plugin.ErrNotFound) {
		noError(t, err)
	}
	expectHolds(t, db, want)
}

func TestAListingOutlivesACompaction(t *testing.T) {
	db := openStore(t, t.TempDir())
	c, records := openCollection(t, db, "c"), gaussian(newRand(), "r", 300, 70)
	upsert(t, c, records...)
	var listed []plugin.Record
	for r, err := range c.Records(t.Context(), plugin.Filter{}, "") {
		noError(t, err)
		if listed = append(listed, r); len(listed) == 1 {
			noError(t, errors.Join(c.Delete(t.Context(), "r99"), db.Compact(t.Context())))
		}
	}
	got, want := ledger{}, ledger{}
	got.put("c", listed...)
	if want.put("c", records...); got.differences(want) != nil {
		t.Fatalf("the listing is wrong about %q", got.differences(want))
	}
}

func TestReadersRecoverACrashedStoreTogether(t *testing.T) {
	files, want := usedStore(t)
	dir, dbs := writeFiles(t, files), make([]*adapter.DB, 3)
	var readers sync.WaitGroup
	errs := make([]error, len(dbs))
	for i := range dbs {
		readers.Go(func() { dbs[i], errs[i] = adapter.Open(dir, adapter.ReadOnly()) })
	}
	readers.Wait()
	noError(t, errors.Join(errs...))
	expectError(t, errorOf(adapter.Open(dir)), plugin.ErrLocked, "in use")
	for _, db := range dbs {
		expectHolds(t, db, want)
		closeStore(t, db)
	}
}

// BenchmarkSearchBesideAWriter reports how the 99th percentile of search time grows while a writer
// runs flat out. Run it with -benchtime 5000x.
func BenchmarkSearchBesideAWriter(b *testing.B) {
	const records, dimension = 50_000, 128
	rng := newRand()
	c := openCollection(b, openStore(b, b.TempDir()), "c")
	noError(b, errorOf(c.Load(b.Context(), adapter.Source{Records: stream(gaussian(rng, "r", records, dimension))})))
	noError(b, c.BuildRows(b.Context(), nil))
	queries, writes := gaussian(rng, "q", 1000, dimension), gaussian(rng, "r", records, dimension)
	p99 := func(n int) float64 {
		times := make([]time.Duration, n)
		for i := range times {
			start := time.Now()
			noError(b, errorOf(c.Search(b.Context(), plugin.Query{Vector: queries[i%len(queries)].Vector, K: 10})))
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		return float64(times[n*99/100].Microseconds())
	}
	for _, size := range []int{1, 100} {
		b.Run(strconv.Itoa(size)+" a call", func(b *testing.B) {
			idle := p99(b.N)
			var stop atomic.Bool
			var writer sync.WaitGroup
			written, start := 0, time.Now()
			writer.Go(func() {
				for ; !stop.Load(); written += size {
					if _, err := c.Upsert(context.Background(), writes[written%records:][:size]...); err != nil {
						b.Error(err)
					}
				}
			})
			busy := p99(b.N)
			stop.Store(true)
			writer.Wait()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(idle, "idle-p99-µs")
			b.ReportMetric(busy/idle, "busy/idle")
			b.ReportMetric(float64(written)/time.Since(start).Seconds(), "writes/s")
		})
	}
}
