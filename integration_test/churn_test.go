package integration_test

import (
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// diskBytes sums the files of a store. If it is open, the logs that Badger has mapped are left out.
func diskBytes(dir string) (bytes int64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir // a compaction has just deleted it
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() && info.Size() != 128<<20 && !strings.HasSuffix(path, ".mem") {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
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

// wear returns the costs of a worn store after compaction, as ratios to a fresh one's.
func wear(t testing.TB, wearOut churn, n, searches int) (disk, memory, search float64) {
	dirs := [2]string{t.TempDir(), t.TempDir()}
	dbs := [2]*adapter.DB{openStore(t, dirs[0]), openStore(t, dirs[1])}
	cs := [2]*adapter.Collection{openCollection(t, dbs[0], "c"), openCollection(t, dbs[1], "c")}
	records := wearOut(t, cs[0], n)
	noError(t, dbs[0].Compact(t.Context()))
	upsert(t, cs[1], records...)
	var took, heap [2]float64
	for _, q := range gaussian(newRand(), "q", searches, churnDimension) {
		for i, c := range cs {
			start := time.Now()
			noError(t, errorOf(c.Search(t.Context(), plugin.Query{Vector: q.Vector, K: 10})))
			took[i] += time.Since(start).Seconds()
		}
	}
	want := ledger{}
	want.put("c", records...)
	expectHolds(t, dbs[0], want)
	for i := range dbs {
		before := heapBytes()
		noError(t, dbs[i].Close())
		heap[i] = before - heapBytes()
	}
	return float64(diskBytes(dirs[0])) / float64(diskBytes(dirs[1])), heap[0] / heap[1], took[0] / took[1]
}

func TestCompactionUndoesChurn(t *testing.T) {
	for name, wearOut := range churns {
		t.Run(name, func(t *testing.T) {
			if disk, memory, _ := wear(t, wearOut, effort(100, 5000), 1); disk > 1.5 || !(memory > 0 && memory <= 1.5) {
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
				disk, memory, search := wear(b, wearOut, 10_000, 2000)
				b.ReportMetric(disk, "disk/fresh")
				b.ReportMetric(memory, "memory/fresh")
				b.ReportMetric(search, "search/fresh")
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
	for deadline := time.Now().Add(time.Minute); diskBytes(dir) > 22<<20; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the store still takes %d bytes", diskBytes(dir))
		}
	}
	want.put("c", records...)
	expectHolds(t, db, want)
	if noError(t, db.Close()); diskBytes(dir) > 22<<20 {
		t.Fatalf("the closed store takes %d bytes", diskBytes(dir))
	}
}
