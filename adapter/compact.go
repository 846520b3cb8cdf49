package adapter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter/internal/disk"
	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// Space comes back by copying what is live into a new Badger database. Badger's own collector is
// never run: it cannot shrink the newest value log, waits for merges that a quiet store never has,
// and drops all that follows a flipped bit in the file that it rewrites.

// Compact gives back the disk space and memory of deleted and replaced records. Searches and writes
// go on meanwhile. It needs free space for a copy of the live data, or fails with
// [plugin.ErrDiskFull]. An open store compacts itself once it takes twice the space that it needs.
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

// mend makes the derived data that is missing or damaged. The caller has the turn.
func (c *Collection) mend(ctx context.Context) error {
	if err := c.provide(ctx, needs{vectors: true}); err != nil {
		return err
	}
	if err := c.followRows(ctx, c.current.Watermark); err != nil {
		return err
	}
	reaches, err := c.current.reaches(ctx)
	if err != nil {
		return err
	}
	e := &rowEditor{Collection: c, rows: map[uint64]*bisect.Row{}, watermark: c.current.Watermark}
	for _, r := range reaches {
		if math.IsInf(r.Distance, 1) {
			e.thin = append(e.thin, r.Key)
		}
	}
	if c.current.RowWidth == AllRows && c.current.Count > 0 {
		if err := c.loadTable(ctx); err != nil {
			return err
		}
	}
	return e.flush(ctx)
}

// liveBytes estimates the size of a compacted copy.
func (db *DB) liveBytes(ctx context.Context) (live int64, err error) {
	const overhead = 32 // of a key in a table
	err = db.read(func(v view) error {
		return v.scan(db.root, db.root, func(item *badger.Item) error {
			live += item.EstimatedSize() + overhead
			return ctx.Err()
		})
	})
	return live, err
}

// rewrite moves the store to a new generation. The caller holds db.compacting.
func (db *DB) rewrite(ctx context.Context, live int64) error {
	old := db.engine()
	if err := checkFree(old.dir, live, roomToWrite); err != nil {
		return err
	}
	v, err := db.snapshot(ctx)
	if err != nil {
		return err
	}
	c := &copier{from: db, view: v}
	defer func() { c.view.txn.Discard() }()
	number := db.home.nextGeneration()
	dir := db.home.generation(number)
	version, err := writeGeneration(ctx, dir, db.options(), func(out *batch) error {
		out.to.commit = db.commit
		return c.view.export(ctx, db.root, func(key, sealed []byte) error {
			return out.add(ctx, entry{bytes.Clone(key), bytes.Clone(sealed)})
		})
	})
	if err != nil {
		return err
	}
	next, err := openEngine(dir, version, db.options())
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := c.switchTo(ctx, next, number); err != nil {
		if old.failure() != nil { // the witness may name either, so both stay
			return errors.Join(err, next.close())
		}
		db.retired = append(db.retired, next)
		return errors.Join(err, db.sweep())
	}
	c.view.txn.Discard()
	c.view = db.view()
	db.retired = append(db.retired, old)
	// Searches let go of the old files in moments. A long listing leaves them to upkeep.
	for deadline := time.Now().Add(time.Second); old.views.Load() > 0 && time.Now().Before(deadline) && ctx.Err() == nil; {
		for _, c := range db.opened() {
			c.renewView()
		}
		time.Sleep(time.Millisecond)
	}
	return db.sweep()
}

// writeGeneration makes a closed database in dir from what fill adds, and returns its version.
func writeGeneration(ctx context.Context, dir string, o options, fill func(*batch) error) (version uint64, err error) {
	e, err := openEngine(dir, 0, o)
	if err == nil {
		out := &batch{to: new(newStorage(e, nil))}
		if err = fill(out); err == nil {
			err = out.flush(ctx)
		}
		if version = e.MaxVersion(); err == nil {
			err = e.checkRoomToClose()
		}
		if err != nil {
			return 0, errors.Join(err, e.delete())
		}
		err = e.close()
	}
	if err != nil {
		return 0, errors.Join(err, os.RemoveAll(dir))
	}
	return version, nil
}

// sweep deletes the former generations that no view reads any more. The caller holds db.compacting.
func (db *DB) sweep() (err error) {
	db.retired = slices.DeleteFunc(db.retired, func(e *engine) bool {
		if e.views.Load() > 0 {
			return false
		}
		err = errors.Join(err, e.delete())
		return true
	})
	return err
}

// A copier brings a copy of a store up to date.
type copier struct {
	from *DB
	// view is what the copy has so far. Holding it keeps Badger from forgetting later deletions.
	view view
}

// switchTo copies what has been committed since, and puts the copy in force.
func (c *copier) switchTo(ctx context.Context, next *engine, number uint64) error {
	const mostRounds, fewEnough = 8, 4096
	db, to := c.from, new(newStorage(next, nil))
	to.commit = db.commit
	for round, copied := 0, fewEnough; round < mostRounds && copied >= fewEnough; round++ {
		var err error
		if copied, err = c.catchUp(ctx, to); err != nil {
			return err
		}
	}
	db.committing.Lock()
	defer db.committing.Unlock()
	if _, err := c.catchUp(ctx, to); err != nil {
		return err
	}
	if err := errors.Join(db.engine().failure(), disk.SyncDir(db.home.path)); err != nil {
		return err
	}
	if err := db.home.witness.moveTo(number, next.MaxVersion()); err != nil {
		db.engine().watch.fail(err)
		return err
	}
	db.viewing.Lock()
	defer db.viewing.Unlock()
	db.current.Store(next)
	return nil
}

// catchUp copies the keys that have changed since the copier's view, and returns their number.
func (c *copier) catchUp(ctx context.Context, to *storage) (copied int, err error) {
	previous := c.view
	defer previous.txn.Discard()
	c.view = c.from.view()
	it := c.view.txn.NewIterator(badger.IteratorOptions{AllVersions: true, SinceTs: previous.txn.ReadTs()})
	defer it.Close()
	out := batch{to: to}
	var last []byte
	for it.Rewind(); it.Valid(); it.Next() {
		item := it.Item()
		if bytes.Equal(item.Key(), last) { // the newest version comes first
			continue
		}
		e := remove(item.KeyCopy(nil))
		if last = e.key; !item.IsDeletedOrExpired() {
			err = checked(item, func(sealed []byte) error {
				e.value = bytes.Clone(sealed)
				return nil
			})
		}
		if copied++; err == nil {
			err = out.add(ctx, e)
		}
		if err != nil {
			return 0, err
		}
	}
	return copied, out.flush(ctx)
}
