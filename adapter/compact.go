package adapter

import (
	"context"
	"fmt"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// Compact gives back the disk space and memory of deleted and replaced records. Searches and writes
// go on meanwhile. It needs free space for a copy of the live data, or fails with
// [plugin.ErrDiskFull]. An open store compacts itself once it takes twice the space that it needs,
// or an eighth more when its writes have paused.
//
// It also makes the indexes afresh, and any damaged rows. Inside a host's database that is all it
// does: the files are the host's to collect.
func (db *DB) Compact(ctx context.Context) error {
	err := db.call(ctx, func(ctx context.Context) error {
		if db.readOnly {
			return plugin.ErrReadOnly
		}
		err := db.eachCollection(func(c *Collection) error { return c.compact(ctx) })
		if err == nil {
			err = db.clearDropped(ctx)
		}
		if err != nil || db.home == nil {
			return err
		}
		select {
		case db.compacting <- struct{}{}:
			defer func() { <-db.compacting }()
		case <-ctx.Done():
			return ctx.Err()
		}
		live, err := db.liveBytes(ctx)
		if err != nil {
			return err
		}
		return db.rewrite(ctx, live)
	})
	if err != nil {
		return fmt.Errorf("compact: %w", err)
	}
	return nil
}

// compact purges the retired records, makes the indexes afresh, and mends any damaged rows.
func (c *Collection) compact(ctx context.Context) error {
	err := c.writing(ctx, func(ctx context.Context) error {
		if err := c.provide(ctx, needs{vectors: true}); err != nil || c.current.fields == nil {
			return err
		}
		return c.indexFields(ctx)
	})
	if err == nil {
		err = c.retrainIf(ctx, func(*bisect.Index) bool { return true })
	}
	if err == nil {
		err = c.writing(ctx, c.mend)
	}
	if err != nil {
		return err
	}
	return c.saveIndex(ctx, closingShare)
}

// A reclaimer decides when a store should compact itself.
type reclaimer struct {
	commits   int64
	lastWrite time.Time // when commits was last seen to change; zero once the store has been tidied at rest
	notBefore time.Time // for the next survey
}

// reclaim compacts the store's files if they hold too much waste. It puts up with more while writes
// go on, since those would soon make new waste, and would have to share the disk.
func (db *DB) reclaim(ctx context.Context, r *reclaimer) error {
	const (
		leastWaste   = 16 << 20
		restingShare = 8 // of the live data
		restAfter    = 10 * time.Second
		fileBytes    = 128 << 10 // what a file counts for, since each Open adds one however little it writes
		surveyShare  = 50        // surveys take at most one part in this many of the time
	)
	select {
	case db.compacting <- struct{}{}:
		defer func() { <-db.compacting }()
	default:
		return nil
	}
	start := time.Now()
	if commits := db.commits.Load(); commits != r.commits {
		r.commits, r.lastWrite = commits, start
	}
	if err := db.sweep(); err != nil || r.lastWrite.IsZero() || start.Before(r.notBefore) {
		return err
	}
	share := int64(1)
	if start.Sub(r.lastWrite) >= restAfter {
		share, r.lastWrite = restingShare, time.Time{}
	}
	used := measure(db.engine().dir)
	size := used.tables + used.values + int64(used.files)*fileBytes
	if size < leastWaste {
		return nil
	}
	live, err := db.liveBytes(ctx)
	r.notBefore = start.Add(surveyShare * time.Since(start))
	if err != nil || size-live < live/share+leastWaste {
		return err
	}
	if err = db.rewrite(ctx, live); err != nil {
		r.lastWrite, r.notBefore = start, time.Now().Add(time.Minute+surveyShare*time.Since(start))
	}
	return err
}

// liveBytes estimates the size of a compacted copy.
func (db *DB) liveBytes(ctx context.Context) (live int64, err error) {
	const overhead = 24 // of a key in a table, whose index may also repeat the key
	err = db.read(func(v view) error {
		return v.scan(db.root, db.root, func(item *badger.Item) error {
			live += item.EstimatedSize() + item.KeySize() + overhead
			return ctx.Err()
		})
	})
	return live, err
}
