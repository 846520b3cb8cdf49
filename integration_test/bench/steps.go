package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

const mib = 1 << 20

type bench struct {
	ctx     context.Context
	queries []plugin.Query
	answers [][]plugin.Match
	metric  plugin.Metric
	report  report
}

// with opens the store afresh, so that no step gains from what another has read.
func (b *bench) with(use func(*adapter.Collection) error, opts ...adapter.CollectionOption) error {
	db, err := adapter.Open(*storeDir)
	if err != nil {
		return err
	}
	c, err := db.Collection("default", opts...)
	if err == nil {
		err = use(c)
	}
	return errors.Join(err, db.Close())
}

// warm is like with, once the index has been read. The search that reads it is not a timed one.
func (b *bench) warm(use func(*adapter.Collection) error) error {
	start := time.Now()
	return b.with(func(c *adapter.Collection) error {
		if _, err := c.Search(b.ctx, plugin.Query{ID: "0", K: *k}); err != nil {
			return err
		}
		if b.report.FirstAnswerSeconds == 0 {
			b.report.FirstAnswerSeconds = time.Since(start).Seconds()
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.report.HeapMiB = float64(memory.HeapAlloc) / mib
		}
		return use(c)
	})
}

func (b *bench) perQuery(seconds float64) float64 { return seconds * 1e6 / float64(len(b.queries)) }

func (b *bench) load() error {
	if files, _ := os.ReadDir(*storeDir); len(files) > 0 {
		return nil
	}
	file, err := flatfile.Open(*basePath, flatfile.Options{})
	if err != nil {
		return err
	}
	defer file.Close()
	start := time.Now()
	err = b.with(func(c *adapter.Collection) error {
		_, err := timed("load", func() error {
			if *grow {
				return b.upsertEach(c, file)
			}
			_, err := c.Load(b.ctx, adapter.Source{Records: file.Records(), Preview: file.Preview()})
			return err
		})
		if err == nil && *rows {
			b.report.RowsSeconds, err = timed("rows", func() error { return c.BuildRows(b.ctx, nil) })
		}
		return err
	}, adapter.WithMetric(plugin.Metric(*metric)))
	b.report.LoadSeconds = time.Since(start).Seconds() - b.report.RowsSeconds
	return err
}

func (b *bench) upsertEach(c *adapter.Collection, file *flatfile.Reader) error {
	row := 0
	for record, err := range file.Records() {
		if err == nil {
			_, err = c.Upsert(b.ctx, plugin.Record{ID: strconv.Itoa(row), Vector: record.Vector})
		}
		if row++; err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) search() error {
	err := filepath.Walk(*storeDir, func(_ string, file fs.FileInfo, err error) error {
		if err == nil && !file.IsDir() {
			b.report.DiskMiB += float64(file.Size()) / mib
		}
		return err
	})
	return errors.Join(err, b.warm(func(c *adapter.Collection) error {
		b.answers = make([][]plugin.Match, len(b.queries))
		stats := make([]plugin.Stats, len(b.queries))
		seconds, err := timed("search", func() (err error) {
			for i, q := range b.queries {
				q.Stats = &stats[i]
				if b.answers[i], err = c.Search(b.ctx, q); err != nil {
					return err
				}
			}
			return nil
		})
		r := &b.report
		r.Search, r.Records, r.Dimension, b.metric = b.perQuery(seconds), stats[0].Samples, len(b.queries[0].Vector), c.Metric()
		mean := func(count func(plugin.Stats) int) float64 {
			sum := 0
			for _, s := range stats {
				sum += count(s)
			}
			return float64(sum) / float64(len(stats))
		}
		r.Measured = mean(func(s plugin.Stats) int { return s.Distances })
		r.Refined = mean(func(s plugin.Stats) int { return s.Distances + s.RuledOut.Code })
		r.Scanned = mean(func(s plugin.Stats) int { return s.Distances + s.RuledOut.Code + s.RuledOut.Frame })
		return err
	}))
}

func (b *bench) searchBatch() error {
	return b.warm(func(c *adapter.Collection) error {
		var answers [][]plugin.Match
		seconds, err := timed("batch", func() (err error) {
			answers, err = c.SearchBatch(b.ctx, b.queries)
			return err
		})
		if b.report.Batch = b.perQuery(seconds); err == nil && !reflect.DeepEqual(answers, b.answers) {
			return errors.New("SearchBatch and Search gave different answers")
		}
		return err
	})
}

func (b *bench) searchConcurrently() error {
	if *cores == 1 {
		return nil
	}
	return b.warm(func(c *adapter.Collection) error {
		seconds, err := timed("concurrent", func() error {
			var group errgroup.Group
			for part := range slices.Chunk(b.queries, (len(b.queries)+*cores-1) / *cores) {
				group.Go(func() error {
					for _, q := range part {
						if _, err := c.Search(b.ctx, q); err != nil {
							return err
						}
					}
					return nil
				})
			}
			return group.Wait()
		})
		b.report.Concurrent = b.perQuery(seconds)
		return err
	})
}

// write times the queries as one Upsert, and then as one each. SetText stands for a bare synced
// commit.
func (b *bench) write() error {
	if !*writes {
		return nil
	}
	records, ids := make([]plugin.Record, len(b.queries)), make([]string, len(b.queries))
	for i, q := range b.queries {
		ids[i] = "query " + strconv.Itoa(i)
		records[i] = plugin.Record{ID: ids[i], Vector: q.Vector}
	}
	return b.warm(func(c *adapter.Collection) error {
		upsert := func(records ...plugin.Record) error {
			_, err := c.Upsert(b.ctx, records...)
			return err
		}
		seconds, err := timed("upserts", func() error { return upsert(records...) })
		b.report.BatchUpsert = b.perQuery(seconds)
		if err := errors.Join(err, c.Delete(b.ctx, ids...)); err != nil {
			return err
		}
		_, err = timed("upsert", func() (err error) {
			b.report.Upsert, err = median(len(records), func(i int) error { return upsert(records[i]) })
			return err
		})
		if err == nil {
			b.report.Commit, err = median(len(records), func(i int) error { return c.SetText(b.ctx, ids[i], "") })
		}
		return errors.Join(err, c.Delete(b.ctx, ids...))
	})
}

// median returns the median microseconds of n calls.
func median(n int, call func(i int) error) (float64, error) {
	times := make([]time.Duration, n)
	for i := range times {
		start := time.Now()
		if err := call(i); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[n/2].Seconds() * 1e6, nil
}
