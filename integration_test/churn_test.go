package integration_test

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// diskBytes sums the files of a store. The logs of an open one end in a long hole, which is left out.
func diskBytes(dir string) (total int64) {
	paths, _ := filepath.Glob(filepath.Join(dir, "badger-*", "*"))
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			continue // a compaction has just deleted it
		}
		size, _ := f.Seek(0, io.SeekEnd)
		const step = 64 << 10
		used := sort.Search(int(size/step), func(i int) bool {
			var sample [1024]byte
			_, _ = f.ReadAt(sample[:], int64(i)*step)
			return sample == [1024]byte{}
		})
		if size == 32<<20 || size == 128<<20 {
			size = int64(used) * step
		}
		total += size
		f.Close()
	}
	return total
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools take two
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// A churn wears a collection of n records, and returns those that are left.
type churn func(t testing.TB, c *adapter.Collection, n int) []plugin.Record

const churnDimension = 128

var churns = map[string]churn{
	"replace ten times": func(t testing.TB, c *adapter.Collection, n int) (records []plugin.Record) {
		rng := newRand()
		for range 11 {
			records = gaussian(rng, "r", n, churnDimension)
			for batch := range slices.Chunk(records, n/2) {
				upsert(t, c, batch...)
			}
		}
		return records
	},
	"delete 90%": func(t testing.TB, c *adapter.Collection, n int) []plugin.Record {
		rng := newRand()
		records := gaussian(rng, "r", 10*n, churnDimension)
		upsert(t, c, records...)
		rng.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		for batch := range slices.Chunk(records[n:], 3*n) {
			noError(t, c.Delete(t.Context(), slices.Collect(maps.Keys(vectorsOf(batch)))...))
		}
		return slices.Clone(records[:n])
	},
}

// A specimen is a store with one collection, "c".
type specimen struct {
	dir string
	db  *adapter.DB
	c   *adapter.Collection
}

// wear returns a worn store after compaction, and a fresh one with the same records.
func wear(t testing.TB, wearOut churn, n int) (stores [2]specimen) {
	for i := range stores {
		dir := t.TempDir()
		db := openStore(t, dir)
		stores[i] = specimen{dir, db, openCollection(t, db, "c")}
	}
	records, want := wearOut(t, stores[0].c, n), ledger{}
	noError(t, stores[0].db.Compact(t.Context()))
	upsert(t, stores[1].c, records...)
	want.put("c", records...)
	for _, s := range stores {
		expectHolds(t, s.db, want)
	}
	return stores
}

// diskRatio closes the stores.
func diskRatio(t testing.TB, stores [2]specimen) float64 {
	closeStore(t, stores[0].db)
	closeStore(t, stores[1].db)
	return float64(diskBytes(stores[0].dir)) / float64(diskBytes(stores[1].dir))
}

// memoryRatio drops the collections to see what that frees. Closing would also free Badger's
// memtable, whose fixed size hides any difference in the rest.
func memoryRatio(t testing.TB, stores [2]specimen) float64 {
	var freed [2]float64
	for i, s := range stores {
		before := heapBytes()
		noError(t, s.db.Drop(t.Context(), "c"))
		if freed[i] = before - heapBytes(); freed[i] <= 0 {
			t.Fatalf("dropping a collection freed %v bytes", freed[i])
		}
	}
	return freed[0] / freed[1]
}

func searchRatio(t testing.TB, stores [2]specimen) float64 {
	var took [2]float64
	for _, q := range gaussian(newRand(), "q", 2000, churnDimension) {
		for i, s := range stores {
			start := time.Now()
			noError(t, errorOf(s.c.Search(t.Context(), plugin.Query{Vector: q.Vector, K: 10})))
			took[i] += time.Since(start).Seconds()
		}
	}
	return took[0] / took[1]
}

func TestCompactionUndoesChurn(t *testing.T) {
	for name, wearOut := range churns {
		t.Run(name, func(t *testing.T) {
			n := effort(60, 5000)
			disk, memory := diskRatio(t, wear(t, wearOut, n)), memoryRatio(t, wear(t, wearOut, n))
			if disk > 1.5 || memory > 1.5 {
				t.Errorf("a worn store takes %.2f times the disk of a fresh one, and %.2f times the memory", disk, memory)
			}
		})
	}
}

// BenchmarkChurn compares a compacted store of 10,000 records with a fresh one.
func BenchmarkChurn(b *testing.B) {
	for name, wearOut := range churns {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				stores := wear(b, wearOut, 10_000)
				b.ReportMetric(searchRatio(b, stores), "search/fresh")
				b.ReportMetric(diskRatio(b, stores), "disk/fresh")
				b.ReportMetric(memoryRatio(b, wear(b, wearOut, 10_000)), "memory/fresh")
			}
		})
	}
}

func TestSpaceComesBackByItself(t *testing.T) {
	dir, want := t.TempDir(), ledger{}
	db := openStore(t, dir)
	c, records := openCollection(t, db, "c"), gaussian(newRand(), "r", 4, 3)
	for round := range 40 {
		for i := range records {
			records[i].Text = strings.Repeat(string(rune('A'+round)), 500_000)
		}
		upsert(t, c, records...)
	}
	// Of the 80 MB written, 2 are live, and a store tolerates 16 MiB of waste beyond twice that.
	for deadline := time.Now().Add(time.Minute); diskBytes(dir) > 24<<20; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the store still takes %d bytes", diskBytes(dir))
		}
	}
	want.put("c", records...)
	expectHolds(t, db, want)
	if closeStore(t, db); diskBytes(dir) > 24<<20 {
		t.Fatalf("the closed store takes %d bytes", diskBytes(dir))
	}
}
