package main

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// BenchmarkStore fills a collection on disk to the full table's limit, at width all and at the
// default width.
func BenchmarkStore(b *testing.B) {
	const singles = 100
	set := gaussianSet(adapter.MaxAllRowsRecords, 200, 10)
	var records []plugin.Record
	for _, sample := range set.stored {
		records = append(records, plugin.Record{ID: sample.ID, Vector: sample.Vector})
	}
	for _, width := range []int{adapter.DefaultRowWidth, adapter.AllRows} {
		b.Run(adapter.FormatRowWidth(width), func(b *testing.B) {
			check := func(_ any, err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			timed := func(unit string, times int, work func(i int)) {
				start := time.Now()
				for i := range times {
					work(i)
				}
				b.ReportMetric(time.Since(start).Seconds()*1000/float64(times), "ms/"+unit)
			}
			for b.Loop() {
				var db *adapter.DB
				var c *adapter.Collection
				dir, bulk := b.TempDir(), len(records)-singles
				open := func() (err error) {
					if db, err = adapter.Open(dir); err == nil {
						c, err = db.Collection("default", adapter.WithRowWidth(width))
					}
					return err
				}
				search := func(i int) { check(c.Search(b.Context(), plugin.Query{Vector: set.queries[i], K: 1})) }

				check(nil, open())
				timed("fill", 1, func(int) { check(c.Upsert(b.Context(), records[:bulk]...)) })
				timed("insert", singles, func(i int) { check(c.Upsert(b.Context(), records[bulk+i])) })
				check(nil, db.Close())
				b.ReportMetric(megabytesIn(b, dir), "MB-disk")
				timed("reopen", 1, func(int) { check(nil, open()); search(0) })
				timed("search", len(set.queries), search)
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-heap")
				check(nil, db.Close())
			}
		})
	}
}

func megabytesIn(b *testing.B, dir string) (megabytes float64) {
	err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			megabytes += float64(info.Size()) / 1e6
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	return megabytes
}
