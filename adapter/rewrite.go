package adapter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Space comes back by copying what is live into a new Badger database. Badger's own collector is
// never run: it cannot shrink the newest value log, waits for merges that a quiet store never has,
// and drops all that follows a flipped bit in the file that it rewrites.

// rewrite moves the store to a new generation. The caller holds db.compacting.
func (db *DB) rewrite(ctx context.Context, live int64) error {
	old := db.engine()
	if err := cmp.Or(old.failure(), checkFree(old.dir, live, roomToWrite)); err != nil {
		return err
	}
	if err := db.copyAndSwitch(ctx); err != nil {
		return errors.Join(err, db.sweep())
	}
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

// copyAndSwitch puts a copy of the store in force. A copy that fails is deleted or retired.
func (db *DB) copyAndSwitch(ctx context.Context) error {
	v, err := db.snapshot(ctx)
	if err != nil {
		return err
	}
	c := &copier{from: db, view: v}
	defer func() { c.view.txn.Discard() }()
	number, o := db.home.nextGeneration(), options{log: db.log}
	dir := db.home.generation(number)
	version, err := writeGeneration(ctx, dir, o, func(out *batch) error {
		out.to.commit = db.commit
		// An undo log is copied too: the write that has begun it may go on in the new generation.
		return v.export(ctx, db.root, func(key, sealed []byte) error {
			return out.add(entry{bytes.Clone(key), bytes.Clone(sealed)})
		})
	})
	if err != nil {
		return err
	}
	next, err := openEngine(dir, version, o)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err = c.switchTo(ctx, next, number); err == nil {
		return nil
	}
	if db.engine().failure() != nil { // the witness may name either, so both stay
		return errors.Join(err, next.close())
	}
	db.retired = append(db.retired, next)
	return err
}

// writeGeneration makes a closed database in dir from what fill adds, and returns its version.
func writeGeneration(ctx context.Context, dir string, o options, fill func(*batch) error) (version uint64, err error) {
	e, err := openEngine(dir, 0, o)
	if err == nil {
		err = new(newStorage(e, nil)).inBatch(ctx, fill)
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
	if err := db.engine().failure(); err != nil {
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
	err = to.inBatch(ctx, func(out *batch) (err error) {
		copied, err = c.view.changesSince(previous, out)
		return err
	})
	return copied, err
}

// changesSince adds to out what has been written or deleted since an earlier view, and counts those keys.
func (v view) changesSince(previous view, out *batch) (copied int, err error) {
	it := v.txn.NewIterator(badger.IteratorOptions{AllVersions: true, SinceTs: previous.txn.ReadTs()})
	defer it.Close()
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
			err = out.add(e)
		}
		if err != nil {
			return 0, err
		}
	}
	return copied, nil
}
